"""Real frameworks, installed by the examples' Dockerfiles into children of our images."""

import re

import pytest
from support import real
from support.system import ROOT

pytestmark = pytest.mark.full
MAPS = "print(*sorted({l.split()[-1] for l in open('/proc/self/maps') if re.search('/lib(cu|nv|nccl)', l)}))"


@pytest.fixture
def child(real_tool, real_index, podman, python_base):
    """Builds the example on the image that its first line names. Returns a way to run Python in it."""

    def child(example, torch="2.8.0"):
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
        real_tool("build", *words, *index, env=podman.env)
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
    elif torch == "2.8.0":
        real.fetch_with_dependencies("torch==2.9.0")
        for command in ("pip install", "pip install -q uv && uv pip install"):
            said = podman.run("child", "sh", "-c", f"! ({command} torch==2.9.0) 2>&1", network="host")
            assert re.search(r"nvidia-nccl-cu12.*==2\.27\.5", said)


def test_cupy_and_pathfinder(child):
    python = child("cupy")
    compile = "from cupy.cuda import nvrtc; p = nvrtc.createProgram('__global__ void k() {}', 'k.cu', [], [])"
    assert ".entry" in python(f"{compile}; nvrtc.compileProgram(p, []); print(nvrtc.getPTX(p))")
    names = "cudart nvrtc nvJitLink cublas cublasLt cufft curand cusolver cusparse".split()
    find = f"import cuda.pathfinder as f, os; found = map(f.load_nvidia_dynamic_lib, {names})"
    find += "; print(*(os.path.realpath(each.abs_path) for each in found))"
    assert_one_copy(python(find).split())
    assert "/usr/local/cuda/" in python("import cuda.pathfinder as f; print(f.find_nvidia_header_directory('cudart'))")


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
