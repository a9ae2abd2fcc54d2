"""Bases as they come: CPU variants, a driver of their own, linked folders and stale loader caches."""

import os
import struct

import pytest
from support import real
from support.images import Layout, put, tar_of, toy_base, write_index, write_layout
from support.system import run

LIB = "usr/lib/x86_64-linux-gnu"


def build(tool, base, *words):
    tool("build", "12.1", "-c", "runtime,cudnn", "--base", f"oci:{base}", "-o", "out", *words)
    return Layout(tool.cwd / "out")


def unpacked(tool):
    tag = Layout(tool.cwd / "out").entries[-1]["annotations"]["org.opencontainers.image.ref.name"]
    run("umoci", "unpack", "--rootless", "--image", f"out:{tag}", "bundle", cwd=tool.cwd)
    return tool.cwd / "bundle/rootfs"


def loader_cache(paths):
    table, strings = b"", b""
    for path in paths:
        at = 48 + 24 * len(paths) + len(strings)
        table += struct.pack("<IIIIQ", 0x303, at + path.rindex("/") + 1, at, 0, 0)
        strings += path.encode() + b"\0"
    return struct.pack("<20sIIB19x", b"glibc-ld.so.cache1.1", len(paths), len(strings), 2) + table + strings


@pytest.mark.parametrize(
    ("offered", "asked", "taken"),
    [
        ("v2,v3,", "linux/amd64", ""),
        (",v2,v3", "linux/amd64/v2", "v2"),
        (",v2", "linux/amd64/v3", "v2"),
        ("v3,v2", "linux/amd64", "v2"),
    ],
)
def test_an_index_gives_the_variant_that_fits(tool, tmp_path, offered, asked, taken):
    base, entries = tmp_path / "base", {}
    for variant in offered.split(","):
        named = {"variant": variant} if variant else {}
        platform = {"os": "linux", "architecture": "amd64"} | named
        entries[variant] = write_layout(base, [toy_base()], named) | {"platform": platform}
    write_index(base, put(base, "index.v1+json", {"schemaVersion": 2, "manifests": list(entries.values())}))
    image = build(tool, base, "--platform", asked)
    assert image.manifest["annotations"]["org.opencontainers.image.base.digest"] == entries[taken]["digest"]
    assert image.config.get("variant", "") == (asked[12:] or taken)
    assert ("needs such a CPU" in tool.said) == (offered == "v3,v2")


def test_a_bases_own_driver_is_removed(tool, tmp_path):
    driver = {f"{LIB}/libcuda.so.550.1": b"", f"{LIB}/libcuda.so.1": "libcuda.so.550.1"}
    elsewhere = {"opt/compat/libcuda.so.1": b"", "opt/stubs/libcuda.so": b""}
    write_layout(
        tmp_path / "base", [toy_base(more=driver | elsewhere)], {"config": {"Env": ["LD_LIBRARY_PATH=/opt/compat"]}}
    )
    build(tool, tmp_path / "base")
    assert "the base's libcuda is removed" in tool.said
    root = unpacked(tool)
    assert [str(path.relative_to(root)) for path in root.rglob("libcuda.so*")] == ["opt/stubs/libcuda.so"]
    assert "libcuda.so" not in run("/sbin/ldconfig", "-p", "-r", root)


@pytest.mark.parametrize(
    ("more", "words", "expected"),
    [
        ({"opt/cuda/libcudart.so.11.0": b""}, "", "CUDA libraries of its own in /opt/cuda"),
        ({"opt/stubs/libcuda.so": b""}, "--env LD_LIBRARY_PATH=/opt/stubs:$LD_LIBRARY_PATH", "hides the host's driver"),
        ({}, "--env LD_LIBRARY_PATH=/opt/lib", "where GKE mounts the driver"),
        ({}, "--env NVIDIA_VISIBLE_DEVICES=all", "shows every GPU"),
        ({}, "--no-deps", "may lack one that it needs"),
    ],
)
def test_what_verify_would_reject_is_not_built_in_silence(tool, tmp_path, more, words, expected):
    write_layout(tmp_path / "base", [toy_base(more=more)])
    build(tool, tmp_path / "base", *words.split())
    assert expected in tool.said


@pytest.mark.parametrize(
    ("link", "target", "written"),
    [
        ("etc", "usr/etc", "usr/etc/ld.so.cache"),
        ("etc/ld.so.conf.d", "/opt/loader", "opt/loader/cudalayer.conf"),
        ("etc/profile.d", "../not/yet/there", "not/yet/there/cudalayer.sh"),
        ("usr/local/lib", "/opt/lib", "opt/lib/R/site-library/cuda12.1/DESCRIPTION"),
    ],
)
def test_a_linked_folder_stays_a_link(tool, tmp_path, link, target, written):
    write_layout(
        tmp_path / "base", [toy_base(more={"usr/etc": 0o755, "opt": 0o751, "opt/loader": 0o755, link: target})]
    )
    build(tool, tmp_path / "base", "--with", "r")
    root = unpacked(tool)
    assert os.readlink(root / link) == target
    assert (root / written).is_file()
    assert (root / "opt").stat().st_mode & 0o777 == 0o751


def test_a_stale_loader_cache_is_put_right(tool, tmp_path):
    stale = loader_cache([f"/{LIB}/libstdc++.so.6", "/gone/libgcc_s.so.1"])
    more = {"etc/ld.so.cache": stale, "etc/ld.so.conf": b"/opt/z\n", "opt/z/libz.so.1": b""}
    write_layout(tmp_path / "base", [toy_base(without=["libz.so.1"], more=more)])
    build(tool, tmp_path / "base")
    listed = run("/sbin/ldconfig", "-p", "-r", unpacked(tool))
    assert all(f"=> /{path}\n" in listed for path in ("opt/z/libz.so.1", f"{LIB}/libgcc_s.so.1", f"{LIB}/libc.so.6"))
    assert "/gone" not in listed


def test_a_library_that_only_the_cache_still_lists_is_missing(tool, tmp_path):
    cache = loader_cache([f"/{LIB}/libz.so.1"])
    write_layout(tmp_path / "base", [toy_base(without=["libz.so.1"], more={"etc/ld.so.cache": cache})])
    assert "it lacks libz.so.1" in tool.fails("build", "12.1", "-c", "cudnn", "--base", f"oci:{tmp_path}/base")


def test_cuda_loads_on_a_real_base_with_all_of_these(real_tool, podman, tmp_path):
    real.fetch("12.8", "runtime,nvrtc")
    conf = {"etc/ld.so.conf.d": "../opt/loader", "opt/loader/libc.conf": b"/usr/local/lib\n"}
    odd = conf | {"etc/ld.so.cache": loader_cache([]), f"{LIB}/libcuda.so.1": b""}
    debian = Layout(real.base("python"))
    (tmp_path / "base/blobs/sha256").mkdir(parents=True)
    (tmp_path / "base/blobs/sha256" / debian.layers[0]["digest"][7:]).symlink_to(debian.path(debian.layers[0]))
    write_layout(tmp_path / "base", [tar_of(odd)], debian.config, below=debian.layers)
    real_tool("build", "12.8", "-c", "runtime,nvrtc", "--base", f"oci:{tmp_path}/base", "-o", "out")
    assert "CUDA will load" in real_tool("verify", "oci:out")
    load = "import ctypes; ctypes.CDLL('libnvrtc.so.12'); print('loaded')"
    assert podman.run(podman.pull_layout(real_tool.cwd / "out"), "python3", "-c", load) == "loaded\n"
