"""--for REQUIREMENT, on toy frameworks."""

import pytest
from support import real, toy
from support.images import toy_base, write_layout
from support.toy import OLD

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


@pytest.mark.parametrize("asked", ["--for cuda-toolkit[cudart]==12.4.1", "--for nvidia-cuda-runtime-cu12==12.4.127"])
def test_one_runtime_has_one_label(tool, asked):
    assert tool.json("plan", *asked.split())[0]["cuda"] == "12.4.1"


def test_an_older_runtime_is_not_labelled_as_the_toolkits_own(tool, tmp_path):
    toy.write_component(tmp_path / "wheels", "runtime", "12.8.57")
    assert tool.json("plan", "12.8", "-c", "runtime@12.8.57")[0]["cuda"] == "12.8.0"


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
        ("--for blaze==1.0 --for next", "leave one to the installer with --skip blaze or --skip next"),
        ("--for blaze --extra gpu", "a requirement names its own"),
        ("12.1 --skip blaze", "--for names none"),
        ("--for blaze --python 12", "'12' is not a version of Python"),
        ("--for blaze --venv venv", "not a plain absolute path"),
        ("--for blaze --venv /usr/local", "would overlap /usr/local/cuda"),
        ("--for blaze@1.0", "'blaze@1.0' is not a requirement"),
        ("--for helper", "helper asks for no CUDA wheel"),
        ("--for flex-plugin", "an extra brings them: 'flex-plugin[with_cuda]'"),
        ("--for blaze==1.5", "the nearest versions are 1.0, 2.0"),
    ],
)
def test_an_error_says_who_asked_for_what(tool, words, expected):
    assert expected in tool.refuses("plan", *words.split())


def test_python_chooses_where_the_base_has_none_and_may_not_contradict_it(tool, tmp_path):
    assert "nccl" in tool.plan("12.1", "--for", "dated", "--python", "3.11.4")
    write_layout(tmp_path / "base", [toy_base(more={"usr/bin/python3.11": b"", "usr/bin/python3": "python3.11"})])
    assert "has 3.11" in tool.refuses("plan", "--for", "blaze", "--python", "3.12", "--base", f"oci:{tmp_path}/base")


def test_skip_leaves_one_generation_to_the_installer(tool):
    assert tool.plan("--for", "blaze==1.0", "--for", "next", "--skip", "Next") == OLD
    assert "warning" not in tool.said
    tool.plan("--for", "blaze==1.0", "--skip", "nxet")
    assert "--skip nxet matches no package" in tool.said


def test_prereleases_follow_pep_440(tool, tmp_path):
    for name, version in (("blaze", "3.0rc1"), ("fresh", "1.0b1")):
        toy.write_wheel(tmp_path / "wheels", name, version, {}, ["nvidia-cudnn-cu12==9.1.0.70"])
    tool.write("r.txt", "--pre\nblaze\n")
    asked = ("blaze", "blaze --pre", "r.txt", "blaze>2", "blaze>=1.0a1", "fresh")
    versions = [tool.plan("12.1", "--for", *words.split())["cudnn"] for words in asked]
    assert versions == ["9.10.2.21", *["9.1.0.70"] * 5]


def test_a_package_that_loads_cuda_unasked_takes_the_named_components(tool, tmp_path):
    toy.write_wheel(tmp_path / "wheels", "faster-whisper", "1.0", {}, ["ctranslate2"])
    toy.write_wheel(tmp_path / "wheels", "ctranslate2", "4.0", {})
    assert "name what it loads with --components" in tool.refuses("plan", "--for", "faster-whisper")
    (plan,) = tool.json("plan", "--for", "faster-whisper", "-c", "cublas,cudnn", "--no-deps")
    assert (plan["cuda"][:3], plan["with"]) == ("12.", ["python"])
    assert "so the image holds the components that you name" in tool.said
    tool("plan", "13.0", "--for", "faster-whisper", "-c", "cublas")
    assert "ctranslate2 loads CUDA 12" in tool.said


def test_a_name_that_ends_like_a_file_is_a_package(tool, tmp_path):
    toy.write_wheel(tmp_path / "wheels", "ruamel.yaml", "1.0", {}, ["blaze==1.0"])
    assert tool.plan("--for", "ruamel.yaml") == OLD


def test_a_conflict_on_the_way_to_cuda_is_stepped_back_from(tool, tmp_path):
    for version in ("1.0", "2.0"):
        toy.write_wheel(tmp_path / "wheels", "top", version, {}, [f"vision=={version}"])
    toy.write_wheel(tmp_path / "wheels", "side", "1.0", {}, ["vision<2"])
    assert tool.plan("--for", "top", "--for", "side") == OLD


def test_a_conflict_beside_cuda_sends_the_user_to_a_lock(tool, tmp_path):
    toy.write_wheel(tmp_path / "wheels", "helper", "2.0", {})
    toy.write_wheel(tmp_path / "wheels", "left", "1.0", {}, ["helper<2"])
    toy.write_wheel(tmp_path / "wheels", "right", "1.0", {}, ["helper>=2", "blaze==1.0"])
    assert tool.plan("--for", "left", "--for", "right") == OLD
    assert "disagree on helper" in tool.said


def test_a_source_archive_stops_the_build_only_where_it_brings_cuda(tool, index):
    index.sources = ["helper-0.9.tar.gz", "tensorrt-10.0.tar.gz", "blaze-3.0.tar.gz"]
    assert tool.plan("--for", "blaze==1.0", "--for", "helper==0.9") == OLD
    assert "was not read: helper" in tool.said
    for asked in ("tensorrt", "blaze==3.0", "blaze"):
        said = tool.refuses("plan", "--for", asked, "--for", "meta")
        assert "has only a source archive" in said
        assert "uv pip compile" in said
    assert tool.plan("--for", "tensorrt", "--for", "meta", "--skip", "tensorrt") == {"runtime": "12.1.55"}


def test_a_components_own_requirements_are_followed(tool, tmp_path):
    files, needs = {"nvidia/nccl/lib/libnccl.so.2": ""}, ["nvidia-cuda-nvrtc-cu12"]
    toy.write_wheel(tmp_path / "wheels", "nvidia-nccl-cu12", "2.99", files, needs, toy.TAGS["linux-amd64"])
    assert tool.plan("12.1", "--for", "nvidia-nccl-cu12==2.99") == {"nccl": "2.99", "nvrtc": "12.1.55"}


@pytest.mark.full
def test_torchs_wheels_are_not_fetched_for_a_repository_that_has_their_layers(real_tool, real_index, registry, repo):
    real.fetch_with_dependencies("torch==2.8.0")
    words = ("--for", "torch==2.8.0", "--python=3.11", "--push", "-t", f"{registry.host}/{repo}:1")
    digest = real_tool.digest(*words)
    real_index.log.clear()
    assert real_tool.digest(*words, "--cache-dir=empty") == digest
    assert real_index.downloads() == []
