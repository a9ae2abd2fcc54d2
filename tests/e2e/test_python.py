"""--for REQUIREMENT, and the glue for pip and uv, on toy frameworks."""

import sys

import pytest
from support import toy
from support.images import toy_base, write_layout
from support.system import run
from support.toy import OLD, PROJECT

pytestmark = pytest.mark.usefixtures("frameworks")


@pytest.mark.parametrize(("metadata", "ranges"), [(True, True), (False, True), (False, False)])
def test_metadata_comes_the_cheapest_way(tool, index, metadata, ranges):
    index.metadata, index.ranges = metadata, ranges
    assert tool.plan("--for", "Blaze == 1.0") == OLD
    fetches = [h["Range"] for line, h in zip(index.log, index.headers, strict=True) if line.endswith(".whl")]
    assert (bool(fetches), None in fetches) == (not metadata, not ranges)
    index.log.clear()
    assert tool.plan("--for", "blaze==1.0", "--offline") == OLD
    assert index.log == []


def test_a_page_in_place_of_metadata_is_not_believed(tool, index):
    index.hook = lambda request: request.matches(r"blaze.*\.metadata") and request.reply(200, "<html>Log in</html>")
    assert tool.plan("--for", "blaze==1.0", "--for", "meta") == OLD


@pytest.mark.parametrize("fault", ["cut", 503])
def test_a_range_of_metadata_is_tried_again(tool, index, fault):
    def once(request):
        if span := request.headers.get("Range"):
            index.hook = lambda request: None
            if fault == "cut":
                request.start(206, 100, {"Content-Range": f"bytes {span[6:]}/9999"})
                request.wfile.write(b"x")
                request.close_connection = True
            else:
                request.reply(fault)

    index.metadata, index.hook = False, once
    assert tool.plan("--for", "blaze==1.0") == OLD
    assert "trying again" in tool.said
    assert all(h["Range"] for line, h in zip(index.log, index.headers, strict=True) if line.endswith(".whl"))


def test_the_latest_build_of_a_version_counts(tool, tmp_path):
    for build, cudnn in (("1", "9.10.2.21"), ("9", "9.2.0.82"), ("10a", "9.1.0.70")):
        wheel = toy.write_wheel(tmp_path / "wheels", "redone", "1.0", {}, [f"nvidia-cudnn-cu12=={cudnn}"])
        wheel.rename(wheel.with_name(f"redone-1.0-{build}-py3-none-any.whl"))
    toy.write_wheel(tmp_path / "wheels", "redone", "1.0", {}, ["nvidia-cudnn-cu12==9.2.0.82"])
    assert tool.plan("12.1", "--for", "redone")["cudnn"] == "9.1.0.70"


def test_a_folder_changes_its_toolkit_only_when_told_to(tool):
    tool("install", "--for", "cuda-toolkit[cudart]==12.4.1", "--prefix", "cuda")
    assert "holds CUDA 12.4, but --for leads to 12.1" in tool.refuses("install", "--for", "blaze", "--prefix", "cuda")
    tool("install", "12.1", "--for", "blaze", "--prefix", "cuda")
    assert "every component moves from CUDA 12.4 to 12.1" in tool.said


def test_extras_are_followed_and_our_own_pin_is_preferred(tool):
    assert tool.plan("12.1", "--for", "flex[cuda12]")["cudnn"] == "9.1.0.70"
    assert "nvidia-odd, wanted by flex-plugin 1.0, is not in the catalogue and is left to pip" in tool.said
    assert tool.plan("--for", "flex[cuda12]", "--for", "blaze==1.0") == OLD
    assert tool.plan("--for", "meta") == {"runtime": "12.1.55"}


def test_a_toolkit_of_which_only_the_generation_is_known(tool):
    plan = tool.json("plan", "--for", "cuda-toolkit[cudart]==12.4.1")[0]
    assert (plan["cuda"], plan["with"], plan["layers"][-1]["name"]) == ("12.4.1", ["python"], "runtime 12.4.127")


def test_an_open_requirement_yields_to_a_pinned_one(tool):
    assert tool.plan("--for", "vision")["cudnn"] == "9.10.2.21"
    assert tool.plan("--for", "vision", "--for", "blaze==1.0") == OLD
    assert tool.plan("--for", "vision==1.0", "--for", "audio") == OLD
    assert tool.plan("--for", "vision", "--for", "nvidia-cudnn-cu12==9.2.0.82") == OLD


def test_markers_go_by_the_platform_and_the_bases_python(tool, tmp_path):
    write_layout(tmp_path / "base", [toy_base(more={"usr/bin/python3.11": b"", "usr/bin/python3": "python3.11"})])
    assert "nccl" not in tool.plan("12.1", "--for", "dated")
    assert "nccl" in tool.plan("12.1", "--for", "dated", "--base", f"oci:{tmp_path}/base")
    assert "no CUDA wheel on linux/arm64" in tool.refuses("plan", "--for", "blaze", "--platform", "linux/arm64")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("--for vision==2.0 --for blaze==1.0", "--for asks for blaze==1.0; vision 2.0 asks for blaze==2.0"),
        ("--for blaze==1.0 -c cudnn@9.1.0.70", "blaze 1.0 asks for nvidia-cudnn-cu12==9.2.0.82; --components asks"),
        ("--for blaze==1.0 --for next", "two generations of CUDA cannot share an image: blaze 1.0 asks for"),
        ("13.0 --for blaze==1.0", "you ask for CUDA 13.0, but blaze 1.0 asks for"),
        ("12.8 --for blaze==1.0", "you ask for CUDA 12.8, but blaze 1.0 asks for nvidia-cuda-runtime-cu12==12.1.55"),
        ("--for blaze --for stale", "stale 1.0 asks for blaze==0.5"),
        ("--for stale --for meta", "stale 1.0 asks for blaze==0.5: no wheel of blaze==0.5"),
        ("--for vision==1.0 --for audio==2.0", "audio 2.0 asks for blaze==2.0; vision 1.0 asks for blaze==1.0"),
        ("--for flex[cdua12] --for meta", "flex 1.0 has no extra 'cdua12'"),
        ("--for blaze --for blaze==1.5", "no wheel of blaze==1.5"),
        ("--for lax", "an extra brings them: 'lax[cuda]'\n"),
        ("--for blaze@1.0", "'blaze@1.0' is not a requirement"),
        ("--for helper", "helper asks for no CUDA wheel"),
        ("--for flex-plugin", "an extra brings them: 'flex-plugin[with_cuda]'"),
        ("--for blaze==1.5", "the nearest versions are 1.0, 2.0"),
    ],
)
def test_an_error_says_who_asked_for_what(tool, words, expected):
    assert expected in tool.refuses("plan", *words.split())


@pytest.mark.parametrize("installer", ["pip", "uv pip"])
def test_an_installer_takes_our_copy_or_says_why_not(tool, index, installer):
    """In a folder here; test_frameworks.py does the same in images."""
    tool("install", "--for", "blaze==1.0", "--prefix", "my cuda")
    env = {"HOME": str(tool.home), "PIP_CONFIG_FILE": "/dev/null"} | tool.json("env", "--prefix", "my cuda")
    env |= {"PIP_INDEX_URL": index.simple, "UV_DEFAULT_INDEX": index.simple}
    run(sys.executable, "-m", "venv", *(["--without-pip"] if installer != "pip" else []), tool.cwd / "venv")
    index.log.clear()
    script = f". venv/bin/activate && {installer} install blaze==1.0 && {installer} check"
    script += f" && ! {installer} install blaze==2.0 2>&1"
    out = run("sh", "-c", script, cwd=tool.cwd, env=env)
    assert "9.10.2.21" in out
    assert "9.2.0.82" in out or installer != "pip"
    assert [name for name in index.downloads() if name.startswith("nvidia")] == []
    script = "import importlib.metadata as m, nvidia.cudnn as c; print(m.version('blaze'), *c.__path__)"
    assert run(tool.cwd / "venv/bin/python", "-c", script, env=env) == f"1.0 {tool.cwd}/my cuda/python/nvidia/cudnn\n"
    assert (tool.cwd / "my cuda/python/nvidia/cudnn/lib/libcudnn.so.9").exists()


def test_what_uv_sync_installs_is_not_shadowed(tool, index):
    tool("install", "--for", "blaze==1.0", "--prefix", "cuda")
    env = {"HOME": str(tool.home), "UV_DEFAULT_INDEX": index.simple} | tool.json("env", "--prefix", "cuda")
    tool.write("pyproject.toml", PROJECT.replace("vision==1.0", "blaze==2.0"))
    run("uv", "sync", "--python", sys.executable, cwd=tool.cwd, env=env)
    env["PYTHONPATH"] += f":{tool.write('own/sitecustomize.py', 'print(1)').parent}"
    script = "import importlib.metadata as m, nvidia; print(m.version('nvidia-cudnn-cu12'), nvidia.__path__[0])"
    assert run(tool.cwd / ".venv/bin/python", "-c", script, env=env).startswith(f"1\n9.10.2.21 {tool.cwd}/.venv/")


def test_a_components_own_requirements_are_followed(tool, tmp_path):
    files, needs = {"nvidia/nccl/lib/libnccl.so.2": ""}, ["nvidia-cuda-nvrtc-cu12"]
    toy.write_wheel(tmp_path / "wheels", "nvidia-nccl-cu12", "2.99", files, needs, toy.TAGS["linux-amd64"])
    assert tool.plan("12.1", "--for", "nvidia-nccl-cu12==2.99") == {"nccl": "2.99", "nvrtc": "12.1.55"}
