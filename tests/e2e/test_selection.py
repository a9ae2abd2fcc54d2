"""What goes into an image, from the shipped specs alone."""

import pytest
from support.real import pins

DEFAULT = "runtime cublas cupti nvrtc cufft cusolver cusparse nvjitlink curand nvcc cufile cudnn nccl nvshmem".split()
# As mlverse/cudatoolkit has them, in the order of DEFAULT.
VERSIONS = {
    "12.6": "12.6.77 12.6.4.1 12.6.80 12.6.85 11.3.0.4 11.7.1.2 12.5.4.2 12.6.85 10.3.7.77 12.6.85 1.11.1.6 "
    "9.5.0.50 2.23.4 3.1.7",
    "12.8": "12.8.90 12.8.4.1 12.8.90 12.8.93 11.3.3.83 11.7.3.90 12.5.8.93 12.8.93 10.3.9.90 12.8.93 1.13.1.3 "
    "9.8.0.87 2.29.7 3.4.5",
    "12.9": "12.9.79 12.9.1.4 12.9.79 12.9.86 11.4.1.4 11.7.5.82 12.5.10.65 12.9.86 10.3.10.19 12.9.86 1.14.1.1 "
    "9.20.0.48 2.29.7 3.6.5",
    "13.2": "13.2.51 13.3.0.5 13.2.23 13.2.51 12.2.0.37 12.1.0.51 12.7.9.17 13.2.51 10.4.2.51 13.2.51 1.17.0.44 "
    "9.20.0.48 2.29.7 3.6.5",
}


@pytest.fixture
def plain(tool):
    del tool.env["CUDALAYER_SPECS"]
    return tool


@pytest.mark.parametrize("toolkit", VERSIONS)
def test_the_default_selection_needs_no_network(plain, index, toolkit):
    expected = dict(zip(DEFAULT, VERSIONS[toolkit].split(), strict=True))
    planned = plain.plan(toolkit)
    assert {name: planned[name] for name in DEFAULT} == expected
    assert set(planned) - set(DEFAULT) == ({"crt", "nvvm"} if toolkit == "13.2" else set())
    assert {
        c["name"]: c["version"] for c in plain.json("list", toolkit, "--platform=amd64") if "default" in c["groups"]
    } == expected
    assert index.log == []


def test_dependencies_come_with_their_reason(plain):
    plan = plain.json("plan", "12.8", "--components", "runtime,cudnn")[0]
    assert plan["tags"] == ["cuda:12.8-runtime-cudnn"]
    assert [(layer["name"], layer["why"]) for layer in plan["layers"][1:]] == [
        ("runtime 12.8.90", "named"),
        ("nvrtc 12.8.93", "opened at run time by cudnn"),
        ("cublas 12.8.4.1", "needed by cudnn"),
        ("cudnn 9.8.0.87", "named"),
    ]
    assert sum(layer["size"] for layer in plan["layers"]) < 1.40e9
    assert list(plain.plan("12.8", "--components", "cudnn", "--no-deps")) == ["cudnn"]


@pytest.mark.parametrize("typed", ["runtime, cublas", " CUBLAS ,Runtime,cublas,", "cublas runtime", "cudart,jcublas"])
def test_spelling_changes_nothing(plain, typed):
    clean = plain("plan", "12.8", "--components", "runtime,cublas")
    assert plain("plan", "12.8.1", "--components", typed) == clean
    assert plain("plan", "12.8", env={"CUDA_COMPONENTS": typed}) == clean


def test_a_version_is_exact(tool):
    assert tool.plan("12.1", "-c", "cudnn @ 9.10.2.21")["cudnn"] == "9.10.2.21"
    assert "the nearest versions are 9.1.0.70, 9.2.0.82, 9.10.2.21" in tool.refuses("plan", "12.1", "-c", "cudnn@9.1")


def test_every_other_input_gives_another_default_tag(plain):
    inputs = ["", "--base scratch", "--platform linux-arm64", "--platform amd64,arm64", "--with r", "--with python"]
    inputs += ["--no-deps", "--env A=1", "--env A=2", "--label A=1", "--user 7", "--format docker"]
    inputs += ["--compression zstd", "-c cudnn@9.20.0.48", "-c cudnn", "-c devel", "--for jcuda"]
    tags = [plain.json("plan", "12.8", "-c", "runtime", *words.split())[0]["tags"][0] for words in inputs]
    tags += plain.json("plan", "12.8", "-c", "runtime", env={"SOURCE_DATE_EPOCH": 1})[0]["tags"]
    assert len(set(tags)) == len(tags)
    assert plain.json("plan", "12.8")[0]["tags"] == ["cuda:12.8"]
    assert (
        len(plain.json("plan", "13.0", "-c", ",".join(set(pins("13.0")) - {"cudnn-jit"}))[0]["tags"][0])
        <= len("cuda:") + 128
    )


def test_nvjitlink_keeps_up_with_its_users(plain):
    assert plain.plan("12.8", "-c", "cusparse@12.5.10.65")["nvjitlink"] == "12.9.86"
    said = plain.refuses("plan", "12.8", "-c", "cusparse,nvjitlink@12.6.85")
    assert "cusparse 12.5.8.93 needs nvjitlink 12.8 or newer" in said


def test_devel_says_that_cuda_12_has_no_nvcc(plain):
    assert set(plain.plan("12.8", "-c", "devel")) == {"runtime", "cccl", "nvcc", "nvtx", "stubs"}
    assert "has no nvcc" in plain.said
    assert set(plain.plan("13.0", "-c", "devel")) == {
        "runtime",
        "cccl",
        "crt",
        "nvvm",
        "nvcc",
        "culibos",
        "nvtx",
        "stubs",
    }
    assert plain.said == ""


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("build 12.7", "choose from 11.8, 12.6, 12.8, 12.9, 13.0"),
        ("build 12.8.0", "12.8 stands for 12.8.1"),
        ("build", "no CUDA version is named"),
        ("build 12.8 -c cudn", "did you mean 'cudnn'?"),
        ("build 12.8 -c nvvm", "these toolkits have it: 13.0"),
        ("build 12.8 -c cudnn==9", "write cudnn@9"),
        ("build 12.8 -c cudnn@1,cudnn@2", "as both 1 and 2"),
        ("build 12.8 -c runtime, cudnn", "unexpected argument 'cudnn'"),
        ("build 12.8 --platform linux/amd46", "linux/amd64"),
        ("build 12.8 --platform windows-x64", "there are no Windows images"),
        ("build 12.8 --platform darwin/arm64", "no CUDA for macOS"),
        ("build 12.8 --push", "set CUDALAYER_REPO"),
        ("build 12.8 -t Team/cuda", "lower-case"),
        ("build 12.8 --compression zstd --format docker", "Docker's format has no zstd"),
        ("build 12.8 -c runtime@12.9.79", "you ask for CUDA 12.8, but --components asks"),
        ("build 12.8 -o a.tar.gz", "must be a folder or a file that ends in .tar"),
        ("build --for https://index.test/a.txt?token=1", "--for takes no URL"),
        ("build 12.8 --user a/b", "the base has no 'a/b', and that is no name to add"),
        ("build 12.8 --base a.tar -o a.tar", "would replace its own base"),
        ("build 12.8 --jobs 0", "from 1 to 64"),
        ("build 12.8 --componets x", "did you mean '--components'?"),
        ("biuld", "did you mean 'build'?"),
    ],
)
def test_bad_usage_names_the_cause_at_once(plain, index, words, expected):
    assert expected in plain.refuses(*words.split())
    assert index.log == []
    assert list(plain.cwd.iterdir()) == []


def test_jcuda_takes_its_toolkit_and_its_cudnn(plain):
    family = {"runtime", "nvrtc", "cublas", "cufft", "cusparse", "cusolver", "curand", "cudnn"}
    newest = plain.plan("--for", "jcuda==12.6.0")
    assert set(newest) == family | {"nvjitlink"}
    assert (newest["runtime"], newest["cudnn"]) == ("12.6.77", "9.5.0.50")
    older = plain.plan("--for", "jcuda==11.6.1")
    assert (older["runtime"], older["cudnn"]) == ("11.8.89", "8.9.6.50")
    assert set(plain.plan("--for", "jcublas==12.6.0")) == {"runtime", "nvrtc", "cublas"}
    assert plain.plan("12.8", "--for", "jcuda==12.6.0", "-c", "jcudnn")["cudnn"] == "9.5.0.50"
    assert set(plain.plan("--for", "jcuda", "-c", "nccl")) == set(newest) | {"nccl"}
    assert "choose from 11.6.1" in plain.refuses("plan", "--for", "jcuda==12.7")
    assert "needs CUDA 12.6 or a later 12.x" in plain.refuses("plan", "13.0", "--for", "jcuda==12.6.0")
