"""Specs, locks, and builds that move no more bytes than they must."""

import json
import shutil

import pytest
from support.images import Layout, tar_of, toy_base, write_layout
from support.registry import push_layout, uploaded
from support.system import respellings, run, snapshot

SPEC = """\
# Two images.
cuda = "12.1"
env = { TEAM = "ml" }

[[image]]
name = "train"
components = ["runtime", "cudnn"]
platforms = ["linux/amd64", "linux/arm64"]
tags = ["acme/train:1"]

[[image]]
name = "serve"
components = "cublas"
user = "65532"
tags = ["acme/serve:1"]
"""


def test_a_spec_is_its_options(tool):
    tool.write("cudalayer.toml", SPEC)
    lines = tool("build", "cudalayer.toml", "-o", "out").splitlines()
    assert [line.split("@")[0] for line in lines] == ["acme/train:1", "acme/serve:1"]
    assert lines[1].endswith(tool.digest("12.1", "-c", "cublas", "--user", "65532", "--env", "TEAM=ml"))
    for name in ("Serve", "1"):
        assert tool("build", "cudalayer.toml", "--image", name).splitlines() == lines[1:]
    assert "two images would both be" in tool.refuses("build", "cudalayer.toml", "-o", "one.tar")


def test_a_spec_and_a_lock_read_the_same_however_they_were_saved(tool):
    tool.write("cudalayer.toml", SPEC)
    tool("lock", "cudalayer.toml")
    lock = (tool.cwd / "cudalayer.lock").read_text()
    plan = tool("plan", "--lock", "cudalayer.lock")
    shouted = SPEC.replace("cudnn", " cuDNN").replace("linux/", "Linux/").encode()
    for spec, locked in zip([*respellings(SPEC), shouted], [*respellings(lock), lock], strict=True):
        tool.write("cudalayer.toml", spec)
        tool.write("cudalayer.lock", locked)
        assert tool("plan", "--lock", "cudalayer.lock") == plan


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cuda = 12.10", "s.toml:1: 'cuda' must be text in quotes"),
        ('cuda = "12.1"\ncomponent = ["x"]', "s.toml:2: unknown key 'component'\n  hint: did you mean 'components'?"),
        ('cuda = "12.1"\n[env]\nbase = "scratch"', "s.toml:3: 'base' stands under [env]"),
        ('CUDA = "12.1"', "did you mean 'cuda'?"),
        ("cuda = “12.1”", "straight quotes"),
        ('cuda = "12.1"\nplatforms = ["sparc"]', "s.toml:2: unknown platform"),
        ('cuda = "12.1" # \xe9'.encode("latin-1"), "s.toml:1: not valid UTF-8"),
        ("#" * 2_000_000, "over the limit of 1.0 MB"),
        ("a" + ".a" * 100_000 + " = 1", "nested deeper than the limit"),
        ("a = " + "[" * 100_000, "s.toml:1"),
    ],
    ids=range(10),
)
def test_a_bad_spec_names_its_line(tool, text, expected):
    tool.write("s.toml", text)
    assert expected in tool.refuses("build", "s.toml")


def test_a_lock_is_sorted_portable_and_enough_by_itself(tool, tmp_path):
    tool.write("cudalayer.toml", SPEC)
    expected = tool("build", "cudalayer.toml", "-o", "out")
    tool("lock", "cudalayer.toml")
    text = (tool.cwd / "cudalayer.lock").read_text()
    assert text == json.dumps(json.loads(text), indent=2, sort_keys=True) + "\n"
    assert "://" not in text
    assert str(tmp_path) not in text
    tool("lock", "cudalayer.toml", "--cache-dir", tmp_path / "empty")
    assert (tool.cwd / "cudalayer.lock").read_text() == text
    tool.write("elsewhere/a.lock", text)
    env = {
        "CUDALAYER_SPECS": None,
        "CUDALAYER_CACHE_DIR": tmp_path / "new",
        "CUDA_COMPONENTS": "x",
        "SOURCE_DATE_EPOCH": 5,
    }
    assert tool("build", "--lock", "elsewhere/a.lock", "-o", "again", env=env) == expected


def test_a_lock_that_does_not_fit_names_the_command_that_mends_it(tool):
    tool.write("my spec.toml", SPEC)
    tool("lock", "my spec.toml")
    tool.write("my spec.toml", SPEC.replace('"cublas"', '"nccl"'))
    said = tool.refuses("build", "--lock", "my spec.lock")
    assert "another 'components'" in said
    assert "`cudalayer lock 'my spec.toml' -o 'my spec.lock'`" in said
    tool("lock", "12.1", "-c", "nccl")
    tool("build", "12.1", "--lock", "cudalayer.lock")
    said = tool.refuses("build", "--lock", "cudalayer.lock", "--with", "r")
    assert "`cudalayer lock 12.1 --components nccl --with r -o cudalayer.lock`" in said


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('"lock_format": 3', '"lock_format": 4', "upgrade cudalayer"),
        ('"config_recipe": 2', '"config_recipe": 3', "upgrade cudalayer"),
        ('"format": 1', '"format": 2', "upgrade cudalayer"),
        ('"layers"', '"Layers"', "key 'layers' not found"),
        ('"images": [', '"images": ' + "[" * 1000, "nested deeper"),
        ('"file": "nvidia', '"file": "../nvidia', "is not a package's file name"),
        ("{", "<<<<<<< HEAD\n{", "not valid JSON at line 1"),
    ],
    ids=range(7),
)
def test_a_lock_that_cannot_be_read(tool, old, new, expected):
    tool("lock", "12.1", "-c", "nccl")
    tool.write("cudalayer.lock", (tool.cwd / "cudalayer.lock").read_text().replace(old, new))
    said = tool.refuses("build", "--lock", "cudalayer.lock")
    assert expected in said
    assert "`cudalayer lock`" in said


@pytest.mark.parametrize("cached", [True, False])
@pytest.mark.parametrize(("field", "value"), [("digest", "sha256:" + "0" * 64), ("diff_id", "0" * 64), ("size", 5)])
def test_bytes_that_differ_from_the_lock_are_an_error(tool, registry, repo, cached, field, value):
    tool("lock", "12.1", "-c", "nccl")
    lock = json.loads((tool.cwd / "cudalayer.lock").read_text())
    lock["images"][0]["platforms"]["linux/amd64"]["layers"][0]["record"][field] = value
    tool.write("cudalayer.lock", json.dumps(lock))
    if not cached:
        shutil.rmtree(tool.cache)
    said = tool.fails("build", "--lock", "cudalayer.lock", "--push", "-t", f"{registry.host}/{repo}:1")
    assert f"nccl 2.18.1 differs from the lock: {field}" in said
    assert registry.manifest(repo, "1") is None


def test_another_libzstd_does_not_break_a_lock(tool):
    tool("lock", "12.1", "-c", "nccl", "--compression", "zstd")
    digest = tool.digest("--lock", "cudalayer.lock")
    lock = json.loads((tool.cwd / "cudalayer.lock").read_text())
    lock["images"][0]["platforms"]["linux/amd64"]["layers"][0]["record"] |= {"digest": "1" * 64, "size": 5}
    tool.write("cudalayer.lock", json.dumps(lock))
    shutil.rmtree(tool.cache)
    assert tool.digest("--lock", "cudalayer.lock") == digest


def test_a_fresh_runner_moves_only_what_changed(tool, index, registry, repo, tmp_path):
    def push_base(*tars):
        write_layout(tmp_path / "base", tars)
        push_layout(tmp_path / "base", f"{registry.host}/os:1")
        return {layer["digest"] for layer in Layout(tmp_path / "base").layers}

    def lock_and_push(cudnn):
        """The downloads, the sizes of the uploads, and the registry's log."""
        tool("lock", "12.1", "-c", f"runtime,cudnn@{cudnn}", "--base", f"{registry.host}/os:1")
        shutil.rmtree(tool.cache)
        index.log.clear()
        before = len(registry.requests())
        tool("build", "--lock", "cudalayer.lock", "--push", "-t", f"{registry.host}/{repo}:1")
        requests = registry.requests()[before:]
        assert not [line for line in requests for layer in base if line.startswith("GET") and layer in line]
        return index.downloads(), sorted(len(registry.get(f"{repo}/blobs/{d}")) for d in uploaded(requests)), requests

    base = push_base(toy_base())
    assert len(lock_and_push("9.1.0.70")[0]) == 4
    downloads, _, requests = lock_and_push("9.1.0.70")
    assert (downloads, {line.split()[0] for line in requests}) == ([], {"GET", "HEAD"})

    downloads, sizes, _ = lock_and_push("9.10.2.21")
    assert downloads == ["nvidia_cudnn_cu12-9.10.2.21-py3-none-manylinux_2_27_x86_64.whl"]
    assert sizes[-1] > 6_000_000
    assert sum(sizes[:-1]) < 50_000

    base = push_base(toy_base(), tar_of({"patch": b"1"}))
    downloads, sizes, _ = lock_and_push("9.10.2.21")
    assert downloads == []
    assert 0 < sum(sizes) < 50_000


def test_a_tag_that_left_the_spec_is_gone(tool):
    tool.write("s.toml", 'cuda = "12.1"\ntags = ["old:1"]')
    tool("lock", "s.toml")
    tool.write("s.toml", 'cuda = "12.1"')
    assert tool("plan", "--lock", "s.lock").startswith("cuda:12.1")


def test_every_place_is_checked_before_the_first_image(tool):
    tool.write("s.toml", SPEC.replace('name = "serve"', 'output = "s.toml"'))
    assert "not an OCI layout" in tool.refuses("build", "s.toml")
    assert [path.name for path in tool.cwd.iterdir()] == ["s.toml"]


def test_a_lock_carries_the_seams_and_a_wrong_one_is_an_error(tool):
    tool("lock", "12.1", "-c", "cublas", "--base", "scratch")
    lock = json.loads((tool.cwd / "cudalayer.lock").read_text())
    seams = lock["images"][0]["platforms"]["linux/amd64"]["layers"][0]["parts"][0]["facts"]["seams"]
    assert list(seams) == ["nvidia/cublas/lib/libcublas.so.12"]
    seams["nvidia/cublas/lib/libcublas.so.12"] = "0 8000"
    tool.write("cudalayer.lock", json.dumps(lock))
    shutil.rmtree(tool.cache)
    assert "differs from the lock: digest" in tool.fails("build", "--lock", "cudalayer.lock")


def test_seams_do_not_hide_an_edited_diff_id_and_locking_again_mends_it(tool):
    words = ("12.1", "-c", "cublas", "--base", "scratch")
    tool("lock", *words)
    whole = (tool.cwd / "cudalayer.lock").read_text()
    diff_id = json.loads(whole)["images"][0]["platforms"]["linux/amd64"]["layers"][0]["record"]["diff_id"]
    tool.write("cudalayer.lock", whole.replace(diff_id, "0" * 64))
    shutil.rmtree(tool.cache)
    assert "differs from the lock: diff_id" in tool.fails("build", "--lock", "cudalayer.lock")
    shutil.rmtree(tool.cache)
    tool("lock", *words)
    assert (tool.cwd / "cudalayer.lock").read_text() == whole


@pytest.mark.parametrize("on", ["minimal", "another image"])
def test_locking_again_downloads_only_what_changed(tool, index, front, base, on):
    words = ("12.1", "--base", "minimal" if on == "minimal" else base)
    tool("lock", *words, "-c", "runtime,cudnn")
    shutil.rmtree(tool.cache)
    index.log.clear()
    front.log.clear()
    tool("lock", *words, "-c", "runtime,cudnn@9.10.2.21")
    assert index.downloads() == ["nvidia_cudnn_cu12-9.10.2.21-py3-none-manylinux_2_27_x86_64.whl"]
    assert len(front.seen("^GET .*/blobs/")) == (on != "minimal")  # the base's config
    tool("lock", *words, "-c", "runtime,cudnn@9.10.2.21", "--repack", "-o", "fresh.lock")
    assert (tool.cwd / "cudalayer.lock").read_text() == (tool.cwd / "fresh.lock").read_text()


def test_a_folder_from_a_lock(tool, tmp_path):
    tool.write("cudalayer.toml", SPEC)
    tool("lock", "cudalayer.toml")
    tool("install", "12.1", "-c", "runtime,cudnn", "--platform", "arm64", "--prefix", "direct")
    locked = ("install", "--lock", "cudalayer.lock", "--prefix", "cuda")
    tool.env["CUDALAYER_SPECS"] = None
    assert "choose one with --image" in tool.refuses(*locked)
    tool(*locked, "--image", "train", "--platform", "arm64")
    assert snapshot(tool.cwd / "cuda") == snapshot(tool.cwd / "direct")
    assert "is for linux/amd64, not for linux/arm64" in tool.refuses(*locked, "--image", "serve")
    tool(*locked, "--image", "train", "--exact")
    assert "holds runtime, which the lock lacks" in tool.refuses(*locked, "--image", "serve")


def test_load_fetches_and_sends_only_the_hosts_platform(tool, index):
    engine = tool.write("engine", '#!/bin/sh\n[ "$1" != load ] || cat >loaded.tar\n')
    engine.chmod(0o755)
    tool("lock", "12.1", "-c", "runtime", "--base", "scratch", "--platform", "amd64,arm64")
    shutil.rmtree(tool.cache)
    index.log.clear()
    tool("build", "--lock", "cudalayer.lock", "--load", "--engine", engine)
    assert len(index.downloads()) == 1
    assert (
        run("tar", "-tf", tool.cwd / "loaded.tar").count("blobs/sha256/") == 5
    )  # the folder, two layers, two documents
