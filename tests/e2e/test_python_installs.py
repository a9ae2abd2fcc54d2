"""NVIDIA's wheels, installed as links in venvs and images. test_frameworks.py does the same with real frameworks."""

import os
import shutil
import sys

import pytest
from support import projects, real, toy
from support.images import Layout, toy_base, write_layout
from support.projects import uv
from support.system import run, snapshot

pytestmark = pytest.mark.usefixtures("frameworks")
PACKAGES = f"lib/python3.{sys.version_info.minor}/site-packages"
CUDNN = "nvidia/cudnn/lib/libcudnn.so.9"
PIP = f"{sys.executable} -m pip --disable-pip-version-check --python .venv"


@pytest.fixture
def venv(tool):
    run(sys.executable, "-m", "venv", "--without-pip", tool.cwd / ".venv")
    return tool.cwd / ".venv" / PACKAGES


@pytest.fixture
def shell(tool, index):
    env = projects.uv_env(tool, index) | {"PIP_CONFIG_FILE": "/dev/null", "PIP_INDEX_URL": index.simple}
    del env["UV_PYTHON"]
    return lambda script: run("sh", "-ec", script, cwd=tool.cwd, env=env)


def install(tool, *words):
    tool("install", *(words or ["--for", "blaze==1.0"]), "--prefix", "my cuda", "--venv", ".venv")


@pytest.mark.parametrize(
    "script",
    [
        f"{PIP} install blaze==1.0",
        "uv pip install blaze==1.0",
        "uv sync",
        "uv run python -c 'import blaze'",
        "uv export -qo pylock.toml; uv pip sync pylock.toml",
        "uv export -qo r.txt; uv pip install --require-hashes -r r.txt",
    ],
)
def test_an_installer_fetches_none_of_them(tool, index, venv, shell, script):
    tool.write("pyproject.toml", toy.PROJECT)
    install(tool)
    index.log.clear()
    shell(f"{script}; uv pip check; {PIP} check; .venv/bin/python -I -c 'import blaze, nvidia.cudnn'")
    assert [name for name in index.downloads() if name.startswith("nvidia")] == []
    assert os.readlink(venv / CUDNN) == f"{tool.cwd}/my cuda/lib64/libcudnn.so.9"


def test_tools_write_what_they_write_without_us(tool, venv, shell):
    script = f"uv add -q vision==1.0; uv lock; cat uv.lock pyproject.toml; uv pip compile pyproject.toml; {PIP} freeze"
    results = []
    for words in ((), ("--for", "blaze==1.0", "--no-deps")):
        shell(f"rm -rf uv.lock .venv; {sys.executable} -m venv --without-pip .venv")
        tool.write("pyproject.toml", toy.PROJECT.replace('"vision==1.0"', ""))
        if words:
            install(tool, *words)
        results.append(shell(script))
    assert results[0] == results[1]
    assert (venv / CUDNN).is_symlink()


@pytest.mark.parametrize(
    "script",
    [f"{PIP} install blaze==2.0", "uv pip install blaze==2.0", f"{PIP} install --force-reinstall blaze==1.0"],
)
def test_other_pins_replace_the_links_and_leave_the_toolkit_whole(tool, venv, shell, script):
    install(tool)
    before = snapshot(tool.cwd / "my cuda")
    shell(f"{script}; uv pip check")
    assert not (venv / CUDNN).is_symlink()
    assert snapshot(tool.cwd / "my cuda") == before


def test_no_file_of_the_users_is_replaced(tool, venv, shell):
    shell("uv pip install nvidia-cudnn-cu12==9.10.2.21")
    tool.write(venv / "nvidia/nvrtc/include/nvrtc.h", "mine")
    before = snapshot(venv)
    install(tool)
    assert "has its own nvidia-cudnn-cu12" in tool.said
    assert "nvidia-cuda-nvrtc-cu12 is not linked" in tool.said
    assert snapshot(venv).items() > before.items()
    assert (venv / "nvidia/cublas/lib/libcublas.so.12").is_symlink()


def test_a_venv_follows_its_folder(tool, venv, shell):
    install(tool)
    tool("install", "12.1", "-c", "cudnn@9.10.2.21,nccl", "--exact", "--no-deps", "--prefix", "my cuda")
    assert shell("uv pip freeze") == "nvidia-cudnn-cu12==9.10.2.21\n"
    assert [path for path in venv.rglob("*") if not path.exists()] == []
    shutil.rmtree(tool.cwd / ".venv")
    tool("install", "12.1", "-c", "runtime", "--prefix", "my cuda")
    assert not (tool.cwd / ".venv").exists()


def test_a_folder_that_is_no_venv_is_refused_before_anything_is_written(tool):
    assert "is not a venv" in tool.refuses("install", "12.1", "--prefix", "cuda", "--venv", ".")
    assert list(tool.cwd.iterdir()) == []


def test_a_folder_sets_no_variable_for_python(tool):
    tool("install", "--for", "blaze==1.0", "--prefix", "cuda")
    assert "only in a venv that --venv names" in tool.said
    assert set(tool.json("env", "--prefix", "cuda")) == {"CUDA_HOME", "CUDA_PATH", "PATH", "LD_LIBRARY_PATH"}


OFFICIAL = {"usr/local/bin/python3.12": b"", "usr/local/bin/python3": "python3.12"}
DEBIAN = {"usr/bin/python3.11": b"", "usr/bin/python3": "python3.11", "etc/debian_version": b""}


@pytest.mark.parametrize(
    ("base", "words", "folders"),
    [
        (OFFICIAL, "", ["usr/local/lib/python3.12/site-packages", "venv/lib/python3.12/site-packages"]),
        (DEBIAN, "", ["usr/local/lib/python3.11/dist-packages", "venv/lib/python3.11/site-packages"]),
        (DEBIAN | {"opt": "srv", "srv": 0o750}, "--venv /opt/env", ["srv/env/lib/python3.11/site-packages"]),
        ({}, "", ["venv/lib/python3.12/site-packages"]),
        ({}, "--python 3.13", ["venv/lib/python3.13/site-packages"]),
    ],
)
def test_where_the_links_go(tool, tmp_path, base, words, folders):
    write_layout(tmp_path / "base", [toy_base(more=base)])
    tool("build", "--for", "blaze==1.0", "--base", f"oci:{tmp_path}/base", "-o", "out", *words.split())
    image = Layout(tool.cwd / "out")
    members = image.members(image.layers[-1])
    assert [name.removesuffix(f"/{CUDNN}") for name in members if name.endswith(CUDNN)] == folders
    assert "srv" not in base or members["srv"].mode == 0o750
    assert ("VIRTUAL_ENV" in image.env) == ("--venv" in words)
    assert not {"PYTHONPATH", "PIP_CONSTRAINT", "UV_CONSTRAINT"} & set(image.env)


def test_a_venv_of_the_base_is_used_as_it_is(tool, tmp_path):
    own = {"opt/env/pyvenv.cfg": b"", "opt/env/bin/python3": "/usr/bin/python3", f"opt/env/{PACKAGES}": 0o775}
    write_layout(tmp_path / "base", [toy_base(more=DEBIAN | own)], {"config": {"Env": ["PATH=/opt/env/bin:/usr/bin"]}})
    for words in ((), ("--venv", "/opt/env")):
        tool("build", "--for", "blaze==1.0", "--base", f"oci:{tmp_path}/base", "-o", "out", *words)
        image = Layout(tool.cwd / "out")
        members = image.members(image.layers[-1])
        assert f"opt/env/{PACKAGES}/{CUDNN}" in members
        assert "opt/env/pyvenv.cfg" not in members


def test_a_lock_and_a_registry_that_has_the_layers_need_no_download(tool, index, registry, repo, base):
    uv(tool, index, "init", "--bare")
    uv(tool, index, "add", "--no-sync", "blaze==1.0")
    tool("lock", "--for", "uv.lock", "--venv", "/venv", "--base", base, "-t", f"{registry.host}/{repo}:1")
    first = tool("build", "--lock", "cudalayer.lock", "--push")
    shutil.rmtree(tool.cache)
    index.log.clear()
    assert tool("build", "--lock", "cudalayer.lock", "--push") == first
    assert index.log == []


@pytest.mark.parametrize(
    ("words", "script"),
    [
        ("", "pip install --break-system-packages blaze==1.0"),
        ("", ". /venv/bin/activate; pip install blaze==1.0"),
        ("", "python3 -m venv /venv; PATH=/venv/bin:$PATH; pip install blaze==1.0"),
        ("--venv /opt/env", "pip install blaze==1.0; ls /opt/env/lib/*/site-packages/blaze.py"),
        ("--venv /opt/env", "python -m pip install uv; uv pip install blaze==1.0; uv pip check"),
    ],
)
def test_in_a_container_pip_lands_where_python_looks(tool, index, podman, python_base, words, script):
    real.fetch_with_dependencies("uv")
    index.folders.append(real.WHEELS)
    settings = [f"--env={name}={index.simple}" for name in ("PIP_INDEX_URL", "UV_DEFAULT_INDEX")]
    settings += ["--env=PYTHONPATH=/app", "--base", python_base, *words.split()]
    tool("build", "--for", "blaze==1.0", *settings, "-t", "linked", "--load", "--engine=podman", env=podman.env)
    index.log.clear()
    show = "import blaze, os, nvidia.cudnn as c; print(os.path.realpath(c.__path__[0] + '/lib/libcudnn.so.9'))"
    out = podman.run("linked", "sh", "-ec", f'{script}; python3 -c "{show}"', network="host")
    assert out.endswith("\n/usr/local/cuda/lib64/libcudnn.so.9\n")
    assert [name for name in index.downloads() if name.startswith("nvidia")] == []
