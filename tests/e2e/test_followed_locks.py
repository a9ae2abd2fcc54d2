"""A cudalayer.lock beside a project or a spec is followed as far as it still fits."""

import shutil

import pytest
from support import toy
from support.applications import write_package, write_project, write_python_base
from support.projects import uv
from support.registry import push_layout
from support.servers import Index

pytestmark = pytest.mark.usefixtures("frameworks")


@pytest.fixture
def move_tag(registry, repo, tmp_path):
    """Puts another base under one tag, and returns that tag."""

    def move(content):
        write_python_base(tmp_path / content, {"etc/release": content.encode()})
        push_layout(tmp_path / content, f"{registry.host}/{repo}:1")
        return f"{registry.host}/{repo}:1"

    return move


def base_of(tool, *words):
    return tool.json("build", *words, "-o", "../out")[0]["layers"][0]["digest"]


def test_the_base_stays_until_the_project_is_locked_again(tool, index, move_tag):
    settings = f'[tool.cudalayer]\nbase = "{move_tag("first")}"\n'
    write_project(tool, ["helper"], settings)
    uv(tool, index, "lock")
    tool("lock", ".")
    first, locked = base_of(tool, "."), tool.digest("--lock", "cudalayer.lock", "-o", "../out")
    move_tag("second")
    shutil.rmtree(tool.cache)
    assert tool.digest(".", "-o", "../out") == locked
    assert "cudalayer.lock" not in tool.said

    write_project(tool, ["helper", "blaze==1.0"], settings)
    uv(tool, index, "lock")
    assert base_of(tool, ".") == first
    assert "cudalayer.lock is followed only in part, since uv.lock has changed" in tool.said
    assert "blaze" in tool("plan", ".")
    tool("lock", ".")
    assert base_of(tool, ".") != first


def test_another_base_is_not_pinned_by_the_old_ones_digest(tool, index, move_tag, tmp_path):
    write_project(tool, [])
    uv(tool, index, "lock")
    tool("lock", ".", "--base", move_tag("first"))
    local = ("--base", write_python_base(tmp_path / "local"))
    before = base_of(tool, ".", *local)
    tool("lock", ".", *local)
    write_python_base(tmp_path / "local", {"etc/release": b"rebuilt"})
    assert base_of(tool, ".", *local) != before


def test_a_requirement_keeps_its_file_while_its_indexes_stay(tool, move_tag, tmp_path):
    def chosen():
        return [package["version"] for package in tool.json("plan", ".", *base)[0]["packages"]]

    base = ("--base", move_tag("first"))
    write_package(tmp_path / "wheels", "engine", {})
    tool.write("requirements.txt", "engine==1.0\n")
    tool("lock", ".", *base)
    write_package(tmp_path / "wheels", "engine", {}, "1.0+cpu")
    assert chosen() == ["1.0"]

    write_package(tmp_path / "gpu", "engine", {}, "1.0+cu128")
    with Index(tmp_path / "gpu") as gpu:
        tool.write("requirements.txt", f"--index-url {gpu.simple}\nengine==1.0\n")
        assert chosen() == ["1.0+cu128"]
        assert "requirements.txt has changed" in tool.refuses("build", "--lock", "cudalayer.lock")


def test_a_wheel_that_was_built_again_outranks_the_lock(tool, move_tag, tmp_path):
    words = (".", "--base", move_tag("first"), "--find-links", tmp_path / "own")
    write_package(tmp_path / "own", "engine", {"engine.py": "old"})
    tool.write("requirements.txt", "engine==1.0\n")
    tool("lock", *words)
    before = tool.digest(*words, "-o", "../out")
    write_package(tmp_path / "own", "engine", {"engine.py": "new"})
    assert tool.digest(*words, "-o", "../out") != before


def test_a_spec_keeps_what_a_loose_requirement_chose(tool, tmp_path):
    tool.write("gpu.toml", 'cuda = "12.1"\nfor = ["blaze"]\n')
    tool("lock", "gpu.toml")
    locked = tool.plan("gpu.toml")
    toy.write_component(tmp_path / "wheels", "cudnn", "9.3.0.75")
    toy.write_wheel(tmp_path / "wheels", "blaze", "9.0", {}, ["nvidia-cudnn-cu12==9.3.0.75"])
    assert tool.plan("gpu.toml", "--label", "commit=1") == locked
    tool("lock", "gpu.toml")
    assert tool.plan("gpu.toml") != locked


def test_a_new_component_moves_no_other_pin(tool, tmp_path):
    tool.write("gpu.toml", 'cuda = "12.1"\ncomponents = ["nccl"]\n')
    tool("lock", "gpu.toml")
    locked = tool.plan("gpu.toml")["nccl"]
    newer = {name: {"amd64": toy.write_component(tmp_path / "wheels", name, "99")} for name in ("nccl", "nvrtc")}
    toy.write_toolkit(tmp_path / "specs", newer)
    tool.write("gpu.toml", 'cuda = "12.1"\ncomponents = ["nccl", "nvrtc"]\n')
    assert tool.plan("gpu.toml") == {"nccl": locked, "nvrtc": "99"}


def test_a_lock_from_another_cpu_does_not_choose_the_platform(tool):
    tool.write("gpu.toml", 'cuda = "12.1"\ncomponents = ["runtime"]\n')
    tool("lock", "12.1", "-c", "runtime", "--platform=linux/arm64", "-o", "gpu.lock")
    assert tool.json("plan", "gpu.toml")[0]["platforms"] == ["linux/amd64"]
    assert "another 'platforms'" in tool.said


def test_a_pinned_base_that_is_gone_names_the_lock(tool, index, move_tag, front, registry):
    write_project(tool, [])
    uv(tool, index, "lock")
    base = ("--base", move_tag("first").replace(registry.host, front.host))
    tool("lock", ".", *base)
    shutil.rmtree(tool.cache)
    front.hook = lambda request: request.matches("manifests/sha256") and request.reply(404)
    assert "`cudalayer lock` pins what its tag names now" in tool.fails("plan", ".", *base)


def test_a_damaged_lock_stops_the_build(tool, app):
    tool.write("cudalayer.lock", "<<<<<<< HEAD\n")
    assert "`cudalayer lock .`" in app.error(status=2)
