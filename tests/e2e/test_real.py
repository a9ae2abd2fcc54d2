"""NVIDIA's own wheels, in real engines."""

import base64
import csv
import hashlib
import os
import shutil
import tarfile
import tempfile
import time
import zipfile
from pathlib import Path

import pytest
from support import real
from support.images import Layout
from support.registry import uploaded
from support.servers import Index
from support.system import ROOT, run
from support.tool import Tool

full = pytest.mark.full
SMALL, MAIN = "runtime,nvjitlink,nvrtc,nvcc", "runtime,nvrtc,cublas,cudnn"
HARDENED = ("--user", "65532", "--read-only")
CUDNN = {"12.8": "cudnn 90800", "13.0": "cudnn 91900"}


@pytest.mark.parametrize(
    ("toolkit", "components"), [("12.8", SMALL), *(pytest.param(toolkit, MAIN, marks=full) for toolkit in CUDNN)]
)
def test_the_main_job(real_tool, registry, repo, engine, probe, toolkit, components):
    real.fetch(toolkit, components)
    named = "runtime,cudnn" if components == MAIN else components
    env = {"CUDALAYER_REPO": f"{registry.host}/{repo}"}
    image = real_tool("build", toolkit, "--components", named, "--push", env=env).split("@")[0]
    engine.pull(image)
    out = engine.run(*HARDENED, *probe, image, "/probe")
    assert "nvrtc compiled a kernel" in out
    assert components == SMALL or CUDNN[toolkit] in out
    real_tool.write(
        "Dockerfile", f"FROM {image}\nRUN ldconfig -p | sort > /ours && ldconfig && ldconfig -p | sort > /its\n"
    )
    engine("build", "--network", "host", "-t", "child", real_tool.cwd)
    ours, its = (
        {line for line in engine.run("child", "cat", name).splitlines() if "=>" in line} for name in ("/ours", "/its")
    )
    assert ours == its
    assert real_tool.json("verify", image)[0]["findings"] == []
    if components == MAIN:
        assert real_tool.json("inspect", image)[0]["size"] < 1.40e9
        assert "PASS" in run("crane", "validate", "--remote", image)
    engine.clear()


@pytest.mark.parametrize("components", [SMALL, pytest.param(MAIN, marks=full)])
def test_on_a_debian_base_with_python(real_tool, podman, python_base, probe, components):
    real.fetch("12.8", components)
    words = ("-c", components, "--base", python_base, "-t", "py", "--load", "--engine=podman", "-o", "out")
    real_tool("build", "12.8", *words, env=podman.env)
    assert real_tool.json("verify", "oci:out")[0]["findings"] == []
    assert "nvrtc compiled" in podman.run(*HARDENED, *probe, "py", "/probe")
    script = "import ctypes as c; v = c.c_int()"
    script += "; c.CDLL('libnvrtc.so.12').nvrtcVersion(c.byref(v), c.byref(v)); print(v.value)"
    script += "; print(c.CDLL('libcudnn.so.9').cudnnGetVersion())" * (components == MAIN)
    assert podman.run(*HARDENED, "py", "python3", "-c", script).split() == ["8", "90800"][: 1 + (components == MAIN)]
    ours, its = podman.run("py", "sh", "-c", "ldconfig -p; echo ---; ldconfig; ldconfig -p").split("---\n")
    assert ours.splitlines() == its.splitlines()[:-1]
    podman.clear()


@full
@pytest.mark.large
@pytest.mark.parametrize("toolkit", ["12.8", "13.0"])
def test_every_component_loads(real_tool, podman, probe, toolkit):
    real.fetch(toolkit, ",".join(real.pins(toolkit)))
    # With --repack, the shipped records are checked against the wheels.
    shipped = real_tool.json("plan", toolkit, "-c", "all,stubs")[0]["layers"]
    words = ("-c", "all,stubs", "--repack", "-t", "all", "--load", "--engine=podman", "-o", "out")
    built = real_tool.json("build", toolkit, *words, env=podman.env)[0]["layers"]
    assert [layer["digest"] for layer in built[1:-2]] == [layer["digest"] for layer in shipped[1:]]
    assert "libnccl.so.2 loaded" in podman.run(*HARDENED, *probe, "all", "/probe")
    assert real_tool.json("verify", "oci:out")[0]["findings"] == []
    podman.clear()


@pytest.mark.parametrize("components", [SMALL, pytest.param(MAIN, marks=full)])
def test_files_match_their_wheels_record(real_tool, components):
    wheels = real.fetch("12.8", components)
    real_tool("build", "12.8", "-c", components, "--base", "scratch", "-o", "out")
    image = Layout(real_tool.cwd / "out")
    for name, layer in image.components().items():
        with zipfile.ZipFile(wheels[name]) as wheel:
            record = wheel.read(next(n for n in wheel.namelist() if n.endswith("/RECORD"))).decode()
        wanted = [row for row in csv.reader(record.splitlines()) if "dist-info" not in row[0] or "Licen" in row[0]]
        wanted = [
            (os.path.basename(path), hash) for path, hash, _ in wanted if "__init__" not in path and ".alt." not in path
        ]
        with tarfile.open(image.path(layer), "r|gz") as tar:
            hashes = ((m.name, hashlib.file_digest(tar.extractfile(m), "sha256").digest()) for m in tar if m.isfile())
            found = [
                (os.path.basename(path), "sha256=" + base64.urlsafe_b64encode(h).decode()[:-1]) for path, h in hashes
            ]
        assert sorted(found) == sorted(wanted)


def test_literal_digests(real_tool):
    """Users' locks hold these. If one changes, the format's version must, and the old bytes must still be made."""
    real.fetch("12.8", SMALL)
    built = real_tool.json("build", "12.8", "-c", "runtime,nvrtc,stubs", "--base=scratch", "--repack")[0]
    assert [layer["digest"] for layer in built["layers"][:3]] + [built["digest"]] == [
        "sha256:679c4e0f04935c37139834d12e4f809f743dabf5e5be0bb7f293e04288030c47",
        "sha256:4a9088ea790d17712dd72950a6ce27400f2f6369105eea0c83b874c9527b0eb9",
        "sha256:d08cbff381b43afc34365cbfa54239c8863ed597f51f0105800deff096fdd2ed",
        "sha256:25260cf14cce5f5eae6cf67586421e9ed3e0405110aa8f0b7a3bf096fd1e4412",
    ]


@pytest.mark.parametrize("components", [SMALL, pytest.param("runtime,cudnn", marks=full)])
def test_one_digest_for_another_user(real_tool, components):
    real.fetch("12.8", SMALL if components == SMALL else MAIN)
    digest = real_tool.digest("12.8", "-c", components, "-o", "out")
    with tempfile.TemporaryDirectory() as folder:
        other = Tool(Path(folder), **{k: v for k, v in real_tool.env.items() if k.startswith("CUDALAYER")})
        other.binary = shutil.copy(other.binary, folder)
        if "CUDALAYER_SPECS" in other.env:
            other.env["CUDALAYER_SPECS"] = other.cwd
            shutil.copy(real.debian() / "minimal.toml", other.cwd)
        run("chmod", "-R", "a+rwX", folder)
        user = 65534 if os.getuid() == 0 else None
        env = {"TZ": "Pacific/Apia", "LC_ALL": "C.UTF-8"}
        typed = ",".join(reversed(components.split(",")))
        assert other.digest("12.8", "-c", typed, "--repack", "-j1", env=env, umask=0o077, user=user) == digest


@pytest.mark.parametrize("components", [SMALL, pytest.param("runtime,cudnn", marks=full)])
def test_the_plain_command_downloads_no_layer_that_the_registry_has(real_tool, real_index, registry, repo, components):
    real.fetch("12.8", SMALL if components == SMALL else MAIN)
    words = ("build", "12.8", "-c", components, "--push", "-t", f"{registry.host}/{repo}:1")
    real_tool(*words)
    shutil.rmtree(real_tool.cache)
    real_index.log.clear()
    before, started = len(registry.requests()), time.monotonic()
    real_tool(*words)
    print(f"{time.monotonic() - started:.3f} s")
    assert uploaded(registry.requests()[before:]) == set()
    superseded = "CUDALAYER_SPECS" in real_tool.env
    assert [line for line in real_index.log if not (superseded and line.endswith(".deb"))] == []


@full
def test_another_cudnn_moves_only_its_layer(real_tool, real_index, registry, repo):
    real.fetch("12.8", MAIN)
    real.download("nvidia-cudnn-cu12==9.10.2.21")
    real_tool("build", "12.8", "-c", "runtime,cudnn", "--push", "-t", f"{registry.host}/{repo}:1")
    shutil.rmtree(real_tool.cache)
    real_index.log.clear()
    before = len(registry.requests())
    real_tool("build", "12.8", "-c", "runtime,cudnn@9.10.2.21", "--push", "-t", f"{registry.host}/{repo}:1")
    assert [name for name in real_index.downloads() if name.endswith(".whl")] == [
        "nvidia_cudnn_cu12-9.10.2.21-py3-none-manylinux_2_27_x86_64.whl"
    ]
    kept = registry.storage / "docker/registry/v2/blobs/sha256"
    sizes = sorted((kept / d[7:9] / d[7:] / "data").stat().st_size for d in uploaded(registry.requests()[before:]))
    assert sizes[-1] > 700e6
    assert sum(sizes[:-1]) < 50_000


@pytest.mark.engine
@pytest.mark.parametrize("components", ["runtime", pytest.param(MAIN, marks=full)])
def test_arm64_loads_under_qemu(real_tool, tmp_path, components):
    real.fetch("12.8", components, "linux-arm64")
    real_tool("build", "12.8", "-c", components, "--platform", "linux/arm64", "-o", "out")
    root = Layout(real_tool.cwd / "out").unpack(tmp_path / "root")
    shutil.copy(shutil.which("qemu-aarch64-static"), root / "qemu")
    (root / "proc").mkdir(exist_ok=True)
    names = [path.name for path in (root / "usr/local/cuda/lib64").glob("*.so.*")]
    assert "libcudart.so.12" in names
    for name in names:
        env = ["-E", f"LD_PRELOAD={name}", "-E", "LD_BIND_NOW=1", "-E", "LD_DEBUG=libs"]
        said = run("sh", "-c", '"$@" 2>&1', "sh", "chroot", root, "/qemu", *env, "/bin/uname", "-m")
        assert f"calling init: /usr/local/cuda/lib64/{name}" in said
        assert "aarch64\n" in said
    assert real_tool.json("verify", "oci:out")[0]["findings"] == []


@pytest.mark.parametrize("components", ["runtime,opencl", pytest.param("runtime,opencl,cudnn", marks=full)])
def test_a_windows_folder(real_tool, components):
    wheels = real.fetch("12.8", components, "windows-amd64")
    real_tool("install", "12.8", "-c", components + ",nccl", "--no-deps", "--platform=windows-x64", "--prefix=cuda")
    assert "Linux only: nccl" in real_tool.said
    folder = real_tool.cwd / "cuda"
    for path in wheels.values():
        with zipfile.ZipFile(path) as wheel:
            for name in (name for name in wheel.namelist() if name.endswith(".dll")):
                assert (folder / "bin" / os.path.basename(name)).read_bytes() == wheel.read(name)
    assert (folder / "bin/cudart64_12.dll").exists()
    assert (folder / "bin/cudnn64_9.dll").exists() == ("cudnn" in components)
    root = real_tool.json("env", "--prefix=cuda")["OCL"]
    assert os.path.exists(f"{root}/include/CL/opencl.h")
    assert os.path.exists(f"{root}/lib/x64/OpenCL.lib")


@full
def test_the_shipped_minimal_base(real_tool, debian):
    """Fails once Debian supersedes a pinned package; ci/debian-packages says how to refresh them."""
    assert "CUDALAYER_SPECS" not in real_tool.env
    real.fetch("12.8", "runtime")
    real.fetch("12.8", "runtime", "linux-arm64")
    with Index(debian / "mirror") as mirror:
        real_tool("build", "12.8", "-c", "runtime", "--platform=amd64,arm64", "--debian-mirror", mirror.url)
        assert len(mirror.downloads()) == 18


@full
def test_resolve_reproduces_the_shipped_pins(real_tool, tmp_path):
    copy = tmp_path / "checkout"
    for folder in ("ci", "specs"):
        shutil.copytree(ROOT / folder, copy / folder)
    toolkits = sorted(path.stem for path in (ROOT / "specs/toolkits").iterdir())
    run(copy / "ci/refresh-pins", real_tool.binary, real.WHEELS, *toolkits)
    for toolkit in toolkits:
        assert (copy / f"specs/toolkits/{toolkit}.toml").read_text() == (
            ROOT / f"specs/toolkits/{toolkit}.toml"
        ).read_text()
