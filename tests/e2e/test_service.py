"""The example of a torch service, on the real wheels."""

import json
import re
import shutil
import socket
import tempfile
import time
import urllib.request
from pathlib import Path

import pytest
from support import real
from support.applications import SITE, assert_records_are_right, installed_files
from support.registry import push_layout
from support.servers import Index
from support.system import run, wait_for
from support.tool import Tool

pytestmark = [pytest.mark.full, pytest.mark.engine, pytest.mark.large]


@pytest.fixture(scope="module")
def service(tmp_path_factory, registry, python_base):
    """A tool in the project's folder, whose `push()` has built it once."""
    with Index(real.WHEELS) as index:
        tool = Tool(tmp_path_factory.mktemp("service"), CUDALAYER_INDEX_URL=index.simple)
        tool.index, tool.uv_env, tool.image = index, real.service(tool.cwd, index), f"{registry.host}/service:1"
        tool.push = lambda *words: tool.json("build", ".", "--base", python_base, "--push", "-t", tool.image, *words)[0]
        tool.push()
        yield tool


def test_it_answers_as_non_root_on_a_read_only_root(service, engine):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    engine.pull(service.image)
    engine(
        "run", "-d", "--name=service", "--network=host", "--read-only", "--tmpfs=/tmp", f"-ePORT={port}", service.image
    )
    try:
        url = f"http://127.0.0.1:{port}/relu?numbers=-1,2.5"
        wait_for(lambda: urllib.request.urlopen(url).status == 200, seconds=180)
        assert json.load(urllib.request.urlopen(url)) == {"device": "cpu", "result": [0.0, 2.5]}
        assert engine("exec", "service", "id", "-u") == "65532\n"
        engine("exec", "service", "sh", "-c", 'mkdir "$HOME/.triton"')
    finally:
        engine("kill", "service")
        engine("rm", "-f", "service")


def test_the_venv_is_what_uv_sync_makes(service, podman, tmp_path):
    real.fetch_with_dependencies("uv")
    podman.pull(service.image)
    root = Path(podman("image", "mount", service.image).strip())
    run(
        "uv",
        "sync",
        "--no-dev",
        "--no-install-project",
        cwd=service.cwd,
        env=service.uv_env | {"UV_PROJECT_ENVIRONMENT": str(tmp_path / "venv")},
    )
    ours, theirs = installed_files(root / "venv"), installed_files(tmp_path / "venv")
    assert len(theirs) > 10_000
    differing = {name for name in ours | theirs if ours.get(name) != theirs.get(name)}
    assert {
        name for name in differing if not re.search(r"bin/(pip|serve|pydoc)|torch_service|_virtualenv|_cudalayer", name)
    } == set()
    assert_records_are_right(root / SITE)

    script = "pip install -q --prefix /opt/uv uv; PATH=$PATH:/opt/uv/bin; uv pip check"
    script += (
        "; uv sync --no-dev --no-install-project --inexact --check; uv add --no-install-project wheel; wheel version"
    )
    real.fetch_with_dependencies("wheel")
    settings = [f"-e{name}={service.index.simple}" for name in ("PIP_INDEX_URL", "UV_DEFAULT_INDEX")]
    service.index.log.clear()
    podman.run("--user=0", *settings, service.image, "sh", "-ec", script, network="host")
    assert [name.split("-")[0] for name in service.index.downloads()] == ["uv", "wheel"]


def test_an_edit_is_small_and_quick_and_needs_no_download(service):
    def edit(*words):
        with (service.cwd / "src/service/__init__.py").open("a") as file:
            file.write("# edited\n")
        started = time.monotonic()
        moved = sum(layer["size"] for layer in service.push(*words)["layers"] if layer["transfer"])
        return moved, time.monotonic() - started

    service.index.log.clear()
    moved, seconds = edit()
    print(f"an edit moves {moved} bytes in {seconds:.2f} s")
    assert moved < 1_000_000
    assert seconds < 2
    assert edit("--cache-dir=../fresh", "--cache-from", service.image)[0] < 1_000_000
    assert service.index.log == []


def moved_by(built):
    return {layer["name"]: layer["size"] for layer in built["layers"] if layer["transfer"]}


def test_a_small_bump_and_a_second_application_move_little(service, python_base):
    real.download("tqdm==4.66.5", "six")
    run("uv", "lock", "-P", "tqdm==4.66.5", cwd=service.cwd, env=service.uv_env)
    bumped = moved_by(service.push())
    print(f"a bump moves {bumped}")
    assert 0 < sum(bumped.values()) < 15e6

    other = service.cwd.parent / "other"
    other.mkdir()
    platform = (service.cwd / "pyproject.toml").read_text().partition("[tool.uv]")[2]
    project = '[project]\nname = "other"\nversion = "1"\nrequires-python = ">=3.11"\n'
    (other / "pyproject.toml").write_text(f'{project}dependencies = ["torch==2.8.0", "six"]\n[tool.uv]{platform}')
    run("uv", "lock", cwd=other, env=service.uv_env)
    second = moved_by(service.json("build", other, "--base", python_base, "--push", "-t", service.image + "-other")[0])
    print(f"a second application moves {second}")
    assert sum(second.values()) < 30e6


def test_another_folder_user_umask_and_cache_give_one_digest(service, registry):
    base = f"{registry.host}/base:1"
    push_layout(real.base("python"), base)
    words = (".", "--base", base, "--push", "-t", service.image + "-same")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        other = Tool(Path(folder), shutil.copy(service.binary, folder), CUDALAYER_INDEX_URL=service.index.simple)
        shutil.copytree(service.cwd, other.cwd, dirs_exist_ok=True, copy_function=shutil.copyfile)
        run("chown", "-R", "65534:65534", folder)
        assert other.digest(*words, "--jobs=1", user=65534, group=65534, umask=0o077) == service.digest(*words)


def test_the_released_file_builds_it_in_little_memory(service, python_base, tmp_path):
    tool = Tool(tmp_path, real.released("linux-amd64"), CUDALAYER_INDEX_URL=service.index.simple)
    assert tool.cost("build", service.cwd, "--base", python_base, "-o", "out")[1] < 100
