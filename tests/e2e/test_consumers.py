"""R, OpenCL, Java and CMake find CUDA with nothing to configure."""

import re
import shutil

import pytest
from support import real
from support.system import PROGRAMS, ROOT, run

full = pytest.mark.full
MAIN = "runtime,nvrtc,cublas,cudnn"
SOURCES = ("-v", f"{PROGRAMS}:/src:ro")


@pytest.fixture
def load(real_tool, podman):
    def load(toolkit, components, base, *words):
        real.fetch(toolkit, ",".join(set(real_tool.plan(toolkit, "-c", components)) - {"stubs"}))
        words = ("-c", components, "--base", base, "-t", "cuda", "--load", "--engine=podman", "-o", "out", *words)
        real_tool("build", toolkit, *words, env=podman.env)
        assert real_tool.json("verify", "oci:out")[0]["findings"] == []

    yield load
    podman.clear()


@full
def test_the_r_example(real_tool, load, podman, python_base):
    load("12.8", "runtime,cudnn", python_base, "--with", "r")
    podman("build", "--network=host", "--build-arg", "BASE=cuda", "-t", "example", ROOT / "examples/r")
    assert podman.run("example") == "CUDA Version 12.8.1 in /usr/local/cuda \n"
    prefix = real_tool("install", "12.8", "-c", "runtime,cudnn", "--with", "r", "--prefix", "cuda").strip()
    script = real_tool("env", "--prefix", prefix) + "Rscript /app/paths.R"
    # The image's own CUDA, and its R package, which would come before the folder's.
    hidden = [f"--tmpfs=/usr/local/{folder}:notmpcopyup" for folder in ("cuda", "lib/R/site-library")]
    assert prefix in podman.run(*hidden, "-v", f"{prefix}:{prefix}", "example", "sh", "-c", script)


@full
def test_an_r_package_builds_against_opencl_and_runs_a_kernel(load, podman, tools_base):
    load("12.8", "opencl", tools_base)
    call = (
        'library(clcheck); cat(.C("triple", 1:4)[[1]], grep("OpenCL", readLines("/proc/self/maps"), value = TRUE)[1])'
    )
    out = podman.run(
        *SOURCES, "cuda", "sh", "-c", f"cp -r /src/clcheck . && R CMD INSTALL clcheck >&2 && Rscript -e '{call}'"
    )
    assert re.fullmatch(r"3 6 9 12 .* /usr/local/cuda/lib64/libOpenCL.so.1", out)


@full
def test_a_jni_library_needs_no_library_path(load, podman, tools_base):
    load("12.8", "jcuda,jcublas,jcudnn", tools_base)
    headers = "-I/usr/lib/jvm/default-java/include -I/usr/lib/jvm/default-java/include/linux"
    link = f"gcc -shared -fPIC {headers} /src/jni/versions.c -L/usr/local/cuda/lib64 -lcublas -lcudnn -o /tmp/v.so"
    out = podman.run(*SOURCES, "cuda", "sh", "-c", link + " && java /src/jni/Versions.java /tmp/v.so")
    assert out == "cublas 12, cudnn 90800\n"


@full
@pytest.mark.parametrize(
    ("toolkit", "expected"), [("12.8", "cublas 12, cudart 12080"), ("13.0", "cublas 13, cudart 13000")]
)
def test_cmake(load, podman, tools_base, toolkit, expected):
    load(toolkit, "devel,cublas", tools_base)
    script = "cmake -S /src/cmake -B b >&2 && cmake --build b >&2 && b/blas && ls b && ! b/driver 2>&1"
    out = podman.run(*SOURCES, "cuda", "sh", "-c", script)
    assert expected in out
    assert ("\nkernel\n" in out) == (toolkit == "13.0")
    assert "libcuda.so.1: cannot open shared object file" in out


def test_the_stub_links_and_never_loads(real_tool):
    real.fetch("12.8", "runtime")
    prefix = real_tool("install", "12.8", "-c", "stubs", "--prefix", "cuda").strip()
    stubs, program = real_tool.cwd / "cuda/lib64/stubs", real_tool.cwd / "driver"
    run("cc", PROGRAMS / "cmake/driver.c", f"-I{prefix}/include", f"-L{stubs}", "-lcuda", "-o", program)
    assert "[libcuda.so.1]" in run("readelf", "-d", program)
    shutil.copy(stubs / "libcuda.so", stubs / "libcuda.so.1")
    assert "libcuda.so.1" in run("sh", "-c", f"! {program} 2>&1", env={"LD_LIBRARY_PATH": str(stubs)})


@full
@pytest.mark.parametrize(("cpu", "classifier"), [("amd64", "linux-x86_64"), ("aarch64", "linux-aarch64")])
def test_the_java_examples_pick_their_natives(tmp_path, cpu, classifier):
    example = shutil.copytree(ROOT / "examples/java", tmp_path / "java")
    maven = ("env", f"MAVEN_OPTS=-Dos.arch={cpu}", "mvn", "-o", "-B", "validate")
    assert f"devices for {classifier}" in run(*maven, cwd=example)
    listed = "it.rootProject.configurations.runtimeOnly.dependencies*.artifacts*.classifier"
    show = f"beforeProject {{ System.setProperty('os.arch', '{cpu}') }}\nprojectsEvaluated {{ println {listed} }}"
    (tmp_path / "show.gradle").write_text(show)
    words = ("--offline", "--no-daemon", "-g", tmp_path / "home", "-I", tmp_path / "show.gradle", "help")
    assert f"[[{classifier}]]" in run("gradle", *words, cwd=example)
