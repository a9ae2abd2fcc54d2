"""--for, and the glue for pip and uv, on toy frameworks."""

import sys

import pytest
from support import toy
from support.images import toy_base, write_layout
from support.servers import sha256_of
from support.system import respellings, run

LINUX = "platform_system == 'Linux' and platform_machine == 'x86_64'"
PROJECT = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = ["vision==1.0"]\n'
OLD = {"runtime": "12.1.55", "nvrtc": "12.1.55", "cublas": "12.1.0.26", "cudnn": "9.2.0.82"}


@pytest.fixture(autouse=True)
def frameworks(tmp_path):
    def write(name, version, *needs):
        toy.write_wheel(tmp_path / "wheels", name, version, {f"{name}.py": ""}, needs)

    runtime = f"nvidia-cuda-runtime-cu12==12.1.55; {LINUX}"
    write("blaze", "1.0", runtime, f"nvidia-cudnn-cu12==9.2.0.82; {LINUX}", "helper")
    write("blaze", "2.0", runtime, f"nvidia-cudnn-cu12==9.10.2.21; {LINUX}")
    write("helper", "1.0")
    write("stale", "1.0", "blaze==0.5")
    write("vision", "1.0", "blaze==1.0")
    write("vision", "2.0", "blaze==2.0")
    write("flex", "1.0", "flex-plugin[with-cuda]; extra == 'cuda12'")
    write("flex-plugin", "1.0", "nvidia-cudnn-cu12>=9.1,<10; extra == 'with_cuda'", "nvidia-odd; extra == 'with_cuda'")
    write("meta", "1.0", "cuda-toolkit[cudart]==12.*")
    write("next", "1.0", "nvidia-cuda-runtime==13.0.96")
    write("dated", "1.0", "nvidia-nccl-cu12==2.18.1; python_version < '3.12'", "nvidia-cublas-cu12")
    for release, version in (("12.1.1", "12.1.55"), ("12.4.1", "12.4.127")):
        write("cuda-toolkit", release, f"nvidia-cuda-runtime-cu12=={version}.*; extra == 'cudart'")
    toy.write_component(tmp_path / "wheels", "runtime", "12.4.127")


@pytest.mark.parametrize(("metadata", "ranges"), [(True, True), (False, True), (False, False)])
def test_metadata_comes_the_cheapest_way(tool, index, metadata, ranges):
    index.metadata, index.ranges = metadata, ranges
    assert tool.plan("--for", "Blaze == 1.0") == OLD
    fetches = [h["Range"] for line, h in zip(index.log, index.headers, strict=True) if line.endswith(".whl")]
    assert (bool(fetches), None in fetches) == (not metadata, not ranges)
    index.log.clear()
    assert tool.plan("--for", "blaze==1.0", "--offline") == OLD
    assert index.log == []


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
        ("--for helper", "helper asks for no CUDA wheel"),
        ("--for flex-plugin", "an extra brings them: 'flex-plugin[with_cuda]'"),
        ("--for blaze==1.5", "the nearest versions are 1.0, 2.0"),
    ],
)
def test_an_error_says_who_asked_for_what(tool, words, expected):
    assert expected in tool.refuses("plan", *words.split())


def files(toys, sha256=None):
    """The four kinds of file, each locking cuDNN for this platform and NCCL for another."""
    wheel = toys / "wheels/nvidia_cudnn_cu12-9.2.0.82-py3-none-manylinux_2_27_x86_64.whl"
    sha256 = sha256 or sha256_of(wheel)
    cudnn, nccl = 'name = "nvidia-cudnn-cu12"\nversion = "9.2.0.82"', 'name = "nvidia-nccl-cu12"\nversion = "2.18.1"'
    elsewhere = "sys_platform == 'win32'"
    return {
        "requirements.txt": f"# locked\n--index-url http://index.test\nnvidia-cudnn-cu12==9.2.0.82 \\\n"
        f"    --hash=sha256:{'0' * 64} \\\n    --hash=sha256:{sha256}\n    # via blaze\n-r more.txt\n",
        "more.txt": f"nvidia-nccl-cu12==2.18.1 ; {elsewhere}  # not here\n",
        "uv.lock": f'version = 1\n[[package]]\nname = "app"\nsource = {{ virtual = "." }}\ndependencies = [\n'
        f'{{ name = "nvidia-cudnn-cu12" }},\n{{ name = "nvidia-nccl-cu12", marker = "{elsewhere}" }},\n]\n'
        f'[[package]]\n{cudnn}\nwheels = [{{ url = "http://index.test/{wheel.name}", hash = "sha256:{sha256}" }}]\n'
        f"[[package]]\n{nccl}\n",
        "pylock.toml": f'lock-version = "1.0"\n[[packages]]\n{cudnn}\n[[packages.wheels]]\nname = "{wheel.name}"\n'
        f'hashes = {{ sha256 = "{sha256}" }}\n[[packages]]\n{nccl}\nmarker = "{elsewhere}"\n',
        "poetry.lock": f'[[package]]\n{cudnn}\nfiles = [{{ file = "{wheel.name}", hash = "sha256:{sha256}" }}]\n'
        f'[[package]]\n{nccl}\nmarkers = "{elsewhere}"\n[metadata]\nlock-version = "2.1"\n',
    }


@pytest.mark.parametrize("name", ["requirements.txt", "uv.lock", "pylock.toml", "poetry.lock"])
def test_a_file_reads_the_same_however_it_was_saved(tool, toys, name):
    texts = files(toys)
    tool.write("more.txt", texts["more.txt"])
    shouted = texts[name].replace("nvidia-cudnn-cu12", "NVIDIA_cuDNN.cu12")
    digests = set()
    for content in (texts[name], shouted, *respellings(texts[name])):
        tool.write(name, content)
        digests.add(tool("build", "12.1", "--for", name, "--base", "scratch", "-o", "out"))
    assert [line.split("@")[1].strip() for line in digests] == [
        tool.digest("12.1", "-c", "cudnn@9.2.0.82", "--with", "python", "--base", "scratch")
    ]
    tool.write(name, files(toys, "1" * 64)[name])
    assert "hash" in tool.fails("build", "12.1", "--for", name, "--base", "scratch")


def test_the_locks_that_uv_really_writes(tool, index):
    tool.write("pyproject.toml", PROJECT)
    env = {"PATH": tool.env["PATH"], "HOME": str(tool.home), "UV_DEFAULT_INDEX": index.simple}
    for words in ("lock", "export -o pylock.toml", "export -o requirements.txt"):
        run("uv", *words.split(), "--python", sys.executable, cwd=tool.cwd, env=env)
    assert [tool.plan("--for", name) for name in ("uv.lock", "pylock.toml", "requirements.txt")] == [OLD] * 3


def test_a_lock_notices_that_its_file_changed(tool):
    tool.write("requirements.txt", "blaze==1.0\nprivate-package\n")
    tool("lock", "--for", "requirements.txt")
    assert "what they need was not read: private-package" in tool.said
    tool.write("requirements.txt", "blaze==2.0\n")
    assert "a --for file has changed" in tool.refuses("build", "--lock", "cudalayer.lock")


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


def test_a_file_with_a_version_that_does_not_exist(tool):
    tool.write("job@2/requirements.txt", "blaze==1.5\nnvidia-nccl-cu12==2.18.1\n")
    assert "no wheel of blaze==1.5" in tool.refuses("plan", "--for", "job@2/requirements.txt")


def test_a_file_with_an_index_of_its_own_needs_a_choice(tool, index):
    tool.write("requirements.txt", "# cpu\r--extra-index-url http://index.test/cpu\rblaze==1.0\r")
    env = {"CUDALAYER_INDEX_URL": None, "PIP_INDEX_URL": index.simple}
    assert "names an index of its own" in tool.refuses("plan", "--for", "requirements.txt", env=env)
    assert tool.plan("--for", "requirements.txt", "--index-url", index.simple, env=env) == OLD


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
