"""`library(cuda12.8)` is all that R needs."""

import shutil

import pytest
from support import real
from support.images import Layout, tar_of, toy_base, write_layout
from support.system import KEPT, PROGRAMS, run

full = pytest.mark.full
CALLS = """library(cuda12.8)
paths <- c(lib_path(), include_path("nvrtc"), bin_path("nvcc"), cuda_path("runtime"), all_lib_paths())
stopifnot(dir.exists(paths), identical(lib_path(c("runtime", "nvrtc")), rep(lib_path(), 2)))
stopifnot(grepl("'nccl' is not installed", try(cuda_path(c("nvrtc", "nccl")), silent = TRUE)))
stopifnot(!startsWith(.libPaths()[1], cuda_path()))
options(pager = function(file, ...) stopifnot(any(grepl("a character vector of components", readLines(file)))))
for (topic in c("lib_path", "cuda12.8")) stopifnot(length(print(help((topic)))) == 1)
dyn.load(Sys.getenv("USER_OF_NVRTC"))
stopifnot(.C("compile", -1L)[[1]] == 0)
writeLines(c(cuda_path(), readLines(file.path(cuda_path(), "version.txt")), format(packageVersion("cuda12.8"))))
"""


@pytest.fixture
def folder(real_tool):
    """Installs a folder, writes calls.R, `sh` and `renviron`, and builds a library that links NVRTC."""

    def folder(name):
        real.fetch("12.8", "runtime,nvrtc,nvcc,opencl")
        prefix = real_tool.cwd / name
        real_tool("install", "12.8", "-c", "runtime,nvrtc,nvcc,opencl", "--with", "r", "--prefix", prefix)
        real_tool.write("calls.R", CALLS.replace('Sys.getenv("USER_OF_NVRTC")', f'"{real_tool.cwd}/user.so"'))
        for shell in ("sh", "renviron"):
            real_tool.write(shell, real_tool("env", "--prefix", prefix, "--shell", shell))
        options = (f"-I{prefix}/include", f"-L{prefix}/lib64", "-lnvrtc", "-o", real_tool.cwd / "user.so")
        run("cc", "-shared", "-fPIC", PROGRAMS / "r_nvrtc.c", *options)
        return prefix

    return folder


def report_of(prefix):
    return f"{prefix}\nCUDA Version 12.8.1\n12.8.1\n"


def shared(tool):
    return ("-v", f"{tool.cwd}:{tool.cwd}", "-w", tool.cwd)


def test_in_an_image(real_tool, folder, podman, python_base):
    folder("cuda")
    real_tool("build", "12.8", "-c", "runtime,nvrtc,nvcc", "--with=r", "--base", python_base, "-o", "image")
    assert "has no R" not in real_tool.said
    image = podman.pull_layout(real_tool.cwd / "image")
    assert podman.run(*shared(real_tool), image, "Rscript", "calls.R") == report_of("/usr/local/cuda")


def test_in_a_folder(real_tool, folder, podman, python_base):
    """The folder has the same path in the container as outside, and the image has no CUDA of its own."""
    prefix = folder('it\'s "my" ${cuda} \\ [$x]')
    inside = (*shared(real_tool), podman.pull_layout(real.base("python")), "sh", "-c")
    assert podman.run(*inside, 'eval "$(cat sh)"; Rscript calls.R') == report_of(prefix)
    assert podman.run(*inside, "cp renviron ~/.Renviron; Rscript calls.R") == report_of(prefix)
    settings = "Rscript -e 'cat(head(.libPaths(), 3), getOption(\"repos\"))'"
    assert podman.run(*inside, f'eval "$(cat sh)"; {settings}') == podman.run(*inside, settings)


def test_a_base_with_no_r_gets_a_warning_and_one_with_its_own_the_package(tool, tmp_path):
    tool("build", "12.1", "-c", "runtime", "--with=r", "-o", "plain")
    assert "the base minimal has no R" in tool.said
    write_layout(tmp_path / "base", [toy_base(more={"opt/conda/lib/R/library/base/DESCRIPTION": b""})])
    tool("build", "12.1", "-c", "runtime", "--with=r", "--base", tmp_path / "base", "-o", "out")
    image = Layout(tool.cwd / "out")
    assert "opt/conda/lib/R/library/cuda12.1/DESCRIPTION" in image.members(image.layers[-1])
    assert "has no R" not in tool.said


@pytest.fixture(scope="session")
def conda_r():
    prefix = KEPT / "conda-r"
    if not (prefix / "bin/Rscript").exists():
        run("micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", "r-base")
    return prefix


@full
def test_condas_r_with_a_folder(real_tool, folder, conda_r):
    prefix = folder("cuda")
    shutil.copy(real_tool.cwd / "renviron", real_tool.home / ".Renviron")
    env = {"HOME": str(real_tool.home), "PATH": "/usr/bin:/bin"}
    assert run(conda_r / "bin/Rscript", "calls.R", cwd=real_tool.cwd, env=env) == report_of(prefix)


@full
def test_condas_r_in_an_image(real_tool, folder, conda_r, podman, python_base, tmp_path):
    folder("cuda")
    base = Layout(real.base("python"))
    layout = base.child(tmp_path / "base")
    parts = [f"{conda_r}/{part}" for part in ("bin/R", "bin/Rscript", "bin/sed", "lib", "share")]
    run("tar", "-cf", tmp_path / "r.tar", "--exclude=*.a", "--exclude=gcc", "--exclude=python*", *parts)
    write_layout(layout, [tar_of({}), (tmp_path / "r.tar").read_bytes()], base.config, ["", ""], base.layers)
    real_tool("build", "12.8", "-c", "runtime,nvrtc,nvcc", "--with=r", "--base", layout, "-o", "image")
    image = podman.pull_layout(real_tool.cwd / "image")
    assert podman.run(*shared(real_tool), image, conda_r / "bin/Rscript", "calls.R") == report_of("/usr/local/cuda")


@full
def test_a_package_builds_against_a_folders_opencl_and_pocl_is_still_listed(real_tool, folder, podman, tools_base):
    prefix = folder("cuda")
    shutil.copytree(PROGRAMS / "clcheck", real_tool.cwd / "clcheck")
    inside = (*shared(real_tool), f"-v{PROGRAMS}:/src:ro", podman.pull_layout(real.base("tools")), "sh", "-ec")
    real_tool.write("install.R", 'library(cuda12.8); install.packages("clcheck", repos = NULL, quiet = TRUE)')
    loaded = 'grep("libOpenCL", readLines("/proc/self/maps"), value = TRUE)[1]'
    real_tool.write("use.R", f'library(cuda12.8); library(clcheck); cat(.C("triple", 1:4)[[1]], {loaded})')
    out = podman.run(*inside, "cp renviron ~/.Renviron; Rscript install.R; Rscript use.R")
    assert out.startswith("3 6 9 12 ")
    assert out.endswith(f"{prefix}/lib64/libOpenCL.so.1")
    assert not (prefix / "R/clcheck").exists()
    assert "Portable Computing Language" in podman.run(
        *inside, 'eval "$(cat sh)"; cc /src/platforms.c -lOpenCL; ./a.out'
    )
