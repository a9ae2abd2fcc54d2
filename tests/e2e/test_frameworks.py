"""Real frameworks, installed by the examples' Dockerfiles into children of our images."""

import re
import shutil
import sys

import pytest
from support import real
from support.system import ROOT, run

pytestmark = [pytest.mark.full, pytest.mark.large]
MAPS = "print(*sorted({l.split()[-1] for l in open('/proc/self/maps') if re.search('/lib(cu|nv|nccl)', l)}))"


@pytest.fixture
def child(real_tool, real_index, podman, python_base):
    """Builds the example on the image that its first line names. Returns a way to run Python in it."""

    def child(example, torch="2.8.0", more=()):
        dockerfile = ROOT / f"examples/python/{example}.Dockerfile"
        requirement = re.search(r"--for '?([^' ]+)", dockerfile.read_text())[1].replace("2.8.0", torch)
        real.fetch_with_dependencies(requirement)
        real.fetch_with_dependencies("uv")
        if not example.startswith("torch"):
            # Their ranges allow our own pins, which need not be the newest wheels that pip took.
            planned = real_tool.json("plan", "--for", requirement, "--base", python_base, "--no-deps")[0]
            toolkit = planned["cuda"].rpartition(".")[0]
            named = ",".join(layer["name"].split()[0] for layer in planned["layers"] if layer["why"])
            real.fetch(toolkit, ",".join(real_tool.plan(toolkit, "-c", named)))
        words = ("--for", requirement, "--base", python_base, "-t", "cuda", "--load", "--engine=podman")
        index = ("--env", f"PIP_INDEX_URL={real_index.simple}", "--env", f"UV_DEFAULT_INDEX={real_index.simple}")
        real_tool("build", *words, *index, *more, env=podman.env)
        real_index.log.clear()
        arguments = ("--build-arg", "BASE=cuda", "--build-arg", f"TORCH={torch}")
        podman("build", "--network=host", *arguments, "-t", "child", "-f", dockerfile, dockerfile.parent)
        assert real_index.downloads()
        assert [name for name in real_index.downloads() if name.startswith("nvidia")] == []
        return lambda script: podman.run("child", "python3", "-c", "import re\n" + script)

    yield child
    podman.clear()


def assert_one_copy(paths):
    assert paths
    assert [path for path in paths if not path.startswith("/usr/local/cuda/")] == []


@pytest.mark.parametrize("installer", ["pip", "uv"])
@pytest.mark.parametrize(("torch", "cudnn"), [("2.8.0", "91002"), ("2.11.0", "91900")])
def test_torch(child, real_tool, podman, installer, torch, cudnn):
    python = child(f"torch-{installer}", torch)
    version, *paths = python(f"import torch; print(torch.backends.cudnn.version()); {MAPS}").split()
    assert version == cudnn
    assert_one_copy(paths)
    assert "No broken requirements" in podman.run("child", "pip", "check")
    if installer == "uv":
        podman("save", "--format=oci-dir", "--uncompressed", "-o", real_tool.cwd / "child", "child")
        assert real_tool.json("verify", "oci:child")[0]["findings"] == []


@pytest.fixture
def image(real_tool, real_index, podman, python_base, registry, tmp_path_factory):
    """Makes the image `cuda`, and returns a shell in it. After that the index offers no NVIDIA wheel."""

    def image(*words):
        settings = [f"--env={name}={real_index.simple}" for name in ("PIP_INDEX_URL", "UV_DEFAULT_INDEX")]
        settings += [
            "--env=PYTHONPATH=/app",
            "--base",
            python_base,
            "--cache-dir",
            tmp_path_factory.getbasetemp() / "kept",
        ]
        name = real_tool("build", *words, *settings, "--push", "-t", f"{registry.host}/cuda:1").strip()
        podman.pull(name.replace(":1@", "@"))
        podman("tag", name.replace(":1@", "@"), "cuda")
        real_index.hook = lambda request: request.matches(r"/nvidia.*\.whl$") and request.reply(404)
        mount = ("-v", f"{real_tool.cwd}:/app", "-w/app")
        return lambda script: podman.run(*mount, "cuda", "sh", "-ec", script, network="host")

    return image


@pytest.fixture
def project(real_tool, real_index, image):
    """Locks an example project, and makes the image for it."""

    def project(tool, *words):
        for requirement in ("torch==2.8.0", "uv", "poetry"):
            real.fetch_with_dependencies(requirement)
        shutil.copytree(ROOT / f"examples/python/{tool}-project", real_tool.cwd, dirs_exist_ok=True)
        env = real_tool.env | {"UV_DEFAULT_INDEX": real_index.simple, "UV_PYTHON": sys.executable}
        poetry = ("uv", "tool", "run", "poetry")
        steps = [("uv", "lock"), ("uv", "export", "-o", "pylock.toml")]
        if tool == "poetry":
            steps = [(*poetry, "source", "add", "local", real_index.simple), (*poetry, "lock")]
        for step in steps:
            run(*step, cwd=real_tool.cwd, env={name: str(value) for name, value in env.items()})
        return image("--for", f"{tool}.lock", *words)

    return project


TORCH = f'python3 -c "import re, torch; print(torch.backends.cudnn.version()); {MAPS}"'
UV = "pip install -q --prefix /opt/uv uv; PATH=$PATH:/opt/uv/bin; "


def assert_torch_has_one_copy(out):
    version, paths = out.splitlines()[-2:]
    assert version == "91002"
    assert_one_copy(paths.split())
    names = [path.rpartition("/")[2] for path in paths.split()]
    assert len(names) == len(set(names)) > 10


def test_plain_pip(project):
    script = f"pip install --no-compile --break-system-packages torch==2.8.0; pip check; {TORCH}"
    assert_torch_has_one_copy(project("uv")(script))


@pytest.mark.parametrize("script", ["uv run true", "uv pip sync pylock.toml"])
def test_uv_in_an_activated_venv(project, script):
    assert_torch_has_one_copy(project("uv", "--venv", "/venv")(f"{UV}{script}; pip check; uv pip check; {TORCH}"))


@pytest.mark.parametrize("tool", ["uv", "poetry"])
def test_the_example_projects(project, real_tool, tool):
    """Runs the Dockerfile's steps in one container, which spares committing their layers."""
    shell = project(tool, "--venv", "/venv")
    steps = re.findall(r"^RUN (.*)", (real_tool.cwd / "Dockerfile").read_text(), re.M)
    assert_torch_has_one_copy(shell("; ".join([*steps, "pip check", TORCH])))


def test_uv_and_pip_write_what_they_write_outside_the_image(project, real_tool, real_index, tmp_path):
    real.download("six")
    shell = project("uv", "--venv", "/venv")
    real_index.hook = lambda request: None
    (real_tool.cwd / "uv.lock").unlink()
    outside = shutil.copytree(real_tool.cwd, tmp_path / "outside")
    script = "uv lock; uv add six; uv pip compile pyproject.toml -o pins.txt; $PIP freeze > frozen.txt"
    shell(f"{UV}PIP=pip; {script}")
    env = {"PATH": real_tool.env["PATH"], "UV_DEFAULT_INDEX": real_index.simple, "UV_PYTHON": sys.executable}
    env |= {"UV_NO_CACHE": "1", "PIP": f"{sys.executable} -m pip --python .venv/bin/python"}
    run("sh", "-ec", script, cwd=outside, env=env)
    assert "nvidia-cudnn-cu12==9.10.2.21\n" in (outside / "frozen.txt").read_text()
    for name in ("uv.lock", "pyproject.toml", "pins.txt", "frozen.txt"):
        assert (real_tool.cwd / name).read_text() == (outside / name).read_text(), name
    shutil.rmtree(outside)


def test_other_pins_leave_the_toolkit_whole(project, real_index):
    real.fetch_with_dependencies("torch==2.9.0")
    shell = project("uv", "--venv", "/venv")
    real_index.hook = lambda request: None
    listing = "find /usr/local/cuda -printf '%p %s %T@\\n'"
    script = f"{listing} > /tmp/before; {UV}uv pip install torch==2.9.0; uv pip check; {listing} | cmp - /tmp/before"
    paths = shell(f"{script}; {TORCH}").splitlines()[-1].split()
    assert [path.partition("/lib/")[0] for path in paths if "libnccl" in path] == ["/venv"]


def test_a_jax_that_looks_for_nvidias_packages_imports(image):
    requirement = "jax[cuda12]==0.4.35"
    real.fetch_with_dependencies(requirement)
    shell = image("12.8", "--for", requirement, "--for", "nvidia-cudnn-cu12==9.10.2.21", "--venv=/venv")
    script = "JAX_PLATFORMS=cpu python -c 'import jax; print(jax.numpy.arange(4).sum())'"
    assert shell(f"pip install --no-compile '{requirement}'; {script}").endswith("\n6\n")


def test_cupy_and_pathfinder(child, podman):
    python = child("cupy", more=["--user=app", "--writable=/venv"])
    compile = "from cupy.cuda import nvrtc; p = nvrtc.createProgram('__global__ void k() {}', 'k.cu', [], [])"
    assert ".entry" in python(f"{compile}; nvrtc.compileProgram(p, []); print(nvrtc.getPTX(p))")
    names = "cudart nvrtc nvJitLink cublas cublasLt cufft curand cusolver cusparse".split()
    find = f"import cuda.pathfinder as f, os; found = map(f.load_nvidia_dynamic_lib, {names})"
    find += "; print(*(os.path.realpath(each.abs_path) for each in found))"
    assert_one_copy(python(find).split())
    header = "f.find_nvidia_header_directory('cudart') + '/cuda_runtime.h'"
    found = python(f"import cuda.pathfinder as f, os; print(os.path.realpath({header}, strict=True))")
    assert found == "/usr/local/cuda/include/cuda_runtime.h\n"

    # CuPy makes its kernel cache as it is imported, so it needs the home that --user gives.
    as_the_job = ("--read-only", "--tmpfs=/tmp")
    assert podman.run(*as_the_job, "child", "python3", "-c", "import cupy; print(cupy.__version__)") == "14.3.0\n"


def test_jax(child):
    python = child("jax")
    script = "import jax_plugins.xla_cuda12 as p, ctypes; p._load_nvidia_libraries()"
    script += "; ctypes.CDLL(str(p._get_library_path()))"
    version, *paths = python(
        f"{script}\nfrom jax_cuda12_plugin import _versions as v; print(v.cudnn_get_version()); {MAPS}"
    ).split()
    assert int(version) > 90800
    assert_one_copy(paths)


def test_onnxruntime(child):
    python = child("onnxruntime")
    provider = "os.path.dirname(o.__file__) + '/capi/libonnxruntime_providers_cuda.so'"
    listing = python(
        f"import onnxruntime as o, os; print(*o.get_available_providers(), flush=True); os.system('ldd ' + {provider})"
    )
    assert "CUDAExecutionProvider" in listing
    assert_one_copy(re.findall(r"lib(?:cu|nv)(?!da\.so)\S+ => (\S+)", listing))
    assert_one_copy(python(f"import onnxruntime as o; o.preload_dlls(); {MAPS}").split())
