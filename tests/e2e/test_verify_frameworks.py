"""verify, on real frameworks that were installed in each of three ways."""

import hashlib
import os
import shutil
import sys
from pathlib import Path

import pytest
from support import real
from support.images import OCI, Layout, write_layout
from support.libraries import LIB
from support.system import run

pytestmark = [pytest.mark.full, pytest.mark.large]
SITE = "usr/local/lib/python3.11/dist-packages/"
# The requirements, a script that loads CUDA, and a component that it needs with its library.
FRAMEWORKS = {
    "torch": (["torch==2.8.0"], "import torch", "cudnn", "libcudnn.so.9"),
    "jax-cuda12-plugin": (
        ["jax[cuda12]==0.10.2"],
        "from jax_cuda12_plugin import _versions; _versions.cufft_get_version()",
        "cufft",
        "libcufft.so.11",
    ),
    "onnxruntime-gpu": (
        ["onnxruntime-gpu[cuda,cudnn]==1.22.0"],
        "import onnxruntime; onnxruntime.preload_dlls()",
        "curand",
        "libcurand.so.10",
    ),
    "ctranslate2": (
        ["ctranslate2==4.9.5", "nvidia-cublas-cu12==12.8.4.1"],
        "import ctranslate2, ctypes; ctypes.CDLL('libcublas.so.12')",
        "cublas",
        "libcublas.so.12",
    ),
}


def pip_install(podman, index, parent, requirements, script, env):
    """A child of the layout `parent`. The container's own files become its layer, which spares compressing them."""
    settings = [f"-e{name}={value}" for name, value in (env | {"PIP_INDEX_URL": index.simple}).items()]
    install = 'pip install -q --no-compile --no-cache-dir --break-system-packages "$@" && python3 -c "$0"'
    image = podman.pull_layout(parent.folder)
    podman("run", "--name=pip", "--network=host", *settings, image, "sh", "-c", install, script, *requirements)
    changes = podman("inspect", "-f", "{{.GraphDriver.Data.UpperDir}}", "pip").strip()
    folder = parent.child(Path(podman.folder, "child"), env=env)
    run("tar", "-cf", folder / "layer", "-C", changes, "usr")
    podman("rm", "pip")
    with (folder / "layer").open("rb") as file:
        digest = "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()
    child = Layout(folder)
    layer = {"mediaType": OCI + "layer.v1.tar", "digest": digest, "size": (folder / "layer").stat().st_size}
    (folder / "layer").rename(child.path(layer))
    child.config["rootfs"]["diff_ids"].append(digest)
    write_layout(folder, [], child.config, below=[*child.layers, layer])
    return Layout(folder)


def build_project(tool, index, base, requirements):
    platform = "platform_machine == 'x86_64' and sys_platform == 'linux'"
    project = f'[project]\nname = "app"\nversion = "1"\nrequires-python = "==3.11.*"\ndependencies = {requirements}\n'
    tool.write("app/pyproject.toml", f'{project}[tool.uv]\nenvironments = ["{platform}"]\n')
    env = {"PATH": os.environ["PATH"], "UV_DEFAULT_INDEX": index.simple, "UV_PYTHON": sys.executable}
    run("uv", "lock", "--no-cache", cwd=tool.cwd / "app", env=env)
    tool("build", "app", "--base", base, "-o", "image")
    return Layout(tool.cwd / "image")


@pytest.fixture(autouse=True)
def _free_the_disk(podman, tmp_path):
    yield
    podman.clear()
    for folder in (tmp_path, podman.folder / "child"):
        shutil.rmtree(folder, ignore_errors=True)


@pytest.mark.parametrize("way", ["plain pip", "on a --for image", "by build"])
@pytest.mark.parametrize("package", FRAMEWORKS)
def test_healthy_passes_and_broken_fails(real_tool, real_index, podman, python_base, package, way):
    requirements, script, component, library = FRAMEWORKS[package]
    real.fetch_with_dependencies(*requirements)
    removed = f"{LIB}.wh.{library}"
    if way == "plain pip":
        # CTranslate2's own instructions.
        env = {"LD_LIBRARY_PATH": f"/{SITE}nvidia/cublas/lib"} if package == "ctranslate2" else {}
        image = pip_install(podman, real_index, Layout(real.base("python")), requirements, script, env)
        removed = f"{SITE}nvidia/.wh.{component}"
    elif way == "on a --for image":
        real.fetch("12.8", ",".join(real_tool.plan("12.8", "--base=scratch")))
        real_tool("build", "12.8", *(f"--for={each}" for each in requirements), "--base", python_base, "-o", "image")
        image = pip_install(podman, real_index, Layout(real_tool.cwd / "image"), requirements, script, {})
    else:
        image = build_project(real_tool, real_index, python_base, requirements)

    _, megabytes = real_tool.cost("verify", f"oci:{image.folder}")
    assert megabytes < 300
    print(real_tool.out, f"in {megabytes} MB")
    relies_on_a_call = (package, way) == ("onnxruntime-gpu", "plain pip")
    assert ("preload_dlls()" if relies_on_a_call else "CUDA will load") in real_tool.out

    broken = image.child(real_tool.cwd / "broken", {removed: b""})
    said = real_tool("verify", f"oci:{broken}", status=1)
    print(said)
    assert said.endswith("CUDA will not load\n")
    assert f": {package} " in said.splitlines()[0]
    assert "`cudalayer build " in said.splitlines()[1]


def test_onnxruntime_for_cuda_11_fails_on_cuda_12(real_tool, real_index, podman, python_base):
    real.fetch_with_dependencies("onnxruntime-gpu==1.18.0")
    real.fetch("12.8", "runtime,nvrtc,cublas,cudnn")
    real_tool("build", "12.8", "-c", "runtime,cudnn", "--base", python_base, "-o", "image")
    image = pip_install(podman, real_index, Layout(real_tool.cwd / "image"), ["onnxruntime-gpu==1.18.0"], "", {})
    (finding,) = real_tool.json("verify", f"oci:{image.folder}", status=1)[0]["findings"]
    print(finding)
    assert finding["problem"].startswith("onnxruntime-gpu 1.18.0 is for CUDA 11, but CUDA 12 is here")
