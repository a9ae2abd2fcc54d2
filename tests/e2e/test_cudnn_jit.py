"""The component cudnn-jit, on the real wheel."""

import pytest
from support import real
from support.images import Layout
from support.libraries import LIB, driver
from test_verify_packages import torch


@pytest.fixture
def image(real_tool):
    real.fetch("12.8", "runtime,nvrtc,cudnn-jit")
    real_tool("build", "12.8", "--components", "runtime,cudnn-jit", "-o", "image")
    return Layout(real_tool.cwd / "image")


def test_it_is_small_and_loads_with_a_stand_in_driver(real_tool, image, podman, probe, cc, tmp_path):
    assert list(image.components()) == ["runtime", "nvrtc", "cudnn-jit"]
    assert sum(layer["size"] for layer in image.layers) < 130e6
    (verdict,) = real_tool.json("verify", "oci:image")
    assert (verdict["verdict"], [note["code"] for note in verdict["notes"]]) == ("will-load", ["cudnn-jit"])
    driver(cc, serving=(image.unpack(tmp_path / "root") / LIB).glob("libcudnn*.so.9"))
    mount = f"-v{tmp_path}/libcuda.so.1:/usr/local/nvidia/lib64/libcuda.so.1"
    assert "cudnn 92700\n" in podman.run(mount, *probe, podman.pull_layout(image.folder), "/probe")


def test_verify_fails_torch_on_it(real_tool, image, cc, tmp_path):
    child = image.child(tmp_path / "child", torch(cc, "libcudnn.so.9"))
    assert real_tool("verify", f"oci:{child}", status=1).startswith("missing-at-run-time: torch 2.8.0 needs ")


@pytest.mark.parametrize("other", ["cudnn", "default", "all"])
def test_it_cannot_be_beside_cudnn(real_tool, other):
    assert "cannot be together" in real_tool.refuses("plan", "12.8", "-c", f"cudnn-jit,{other}")
