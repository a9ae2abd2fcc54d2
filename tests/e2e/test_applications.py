"""A project or a Python lock as a whole image, on made-up wheels."""

import json
import os
import random
import re
import shutil
import sys

import pytest
from support import applications, real, toy
from support.applications import SITE, assert_records_are_right, write_package, write_project, write_python_base
from support.images import Layout, put, toy_base, write_index, write_layout
from support.projects import uv
from support.registry import push_layout
from support.servers import Index
from support.system import run

pytestmark = pytest.mark.usefixtures("frameworks")


@pytest.fixture
def base(tmp_path):
    return ("--base", write_python_base(tmp_path / "base"))


@pytest.fixture
def project(tool, index, tmp_path):
    """It needs CUDA through blaze, and two large wheels."""
    for name, size in (("heavy", 10_500_000), ("heavier", 11_000_000)):
        write_package(tmp_path / "wheels", name, {f"{name}/data": random.Random(name).randbytes(size)})
    write_project(tool, ["blaze==1.0", "heavy", "heavier"], '[dependency-groups]\ndev = ["meta"]\n')
    uv(tool, index, "lock")
    index.log.clear()


def notes(image):
    return [entry["created_by"][11:] for entry in image.config["history"] if "created_by" in entry]


def built(tool, *words, arch="amd64"):
    tool("build", *words, "-o", "../out")
    return Layout(tool.cwd / "../out", arch)


def pushed_bytes(tool, *words):
    return sum(layer["size"] for layer in tool.json("build", *words, "--push")[0]["layers"] if layer["transfer"])


def test_the_layers_and_the_config_of_a_project(tool, project, base, tmp_path):
    tool.write("../model/weights", "w")
    image = built(tool, ".", *base, "--copy", "../model:/model", "--expose", "8000")
    kinds = [note.split(", group")[0] for note in notes(image)]
    assert kinds == [
        *("runtime 12.1.55", "cudnn 9.2.0.82"),
        *("package heavier 1.0", "package heavy 1.0", "packages"),
        *("config for CUDA 12.1.1", "copy to /model", "project"),
    ]
    config = image.config["config"]
    assert (config["Cmd"], config["WorkingDir"], config["ExposedPorts"]) == (["serve"], "/app", {"8000/tcp": {}})
    assert image.env["PATH"].startswith("/venv/bin:")
    root = image.unpack(tmp_path / "root")
    assert_records_are_right(root / SITE)
    assert sorted(path.name.split("-")[0] for path in (root / SITE).glob("*.dist-info")) == [
        *("blaze", "heavier", "heavy", "helper", "my_app", "nvidia_cuda_runtime_cu12", "nvidia_cudnn_cu12")
    ]
    assert (root / SITE / "_editable_my_app.pth").read_text() == "/app/src\n"


@pytest.mark.parametrize("below", ["/ml/cuda", "/"])
def test_an_application_is_named_after_its_project(tool, index, base, front, below):
    write_project(tool, [])
    uv(tool, index, "lock")
    assert re.match(r"my-app:[0-9a-f]{8}@", tool("build", ".", *base))
    env = {"CUDALAYER_REPO": front.host + below}
    own = f"{below.rstrip('/')}/my-app"
    assert tool("build", ".", *base, "--push", env=env).startswith(f"{front.host}{own}:")
    assert front.seen("PUT .*/manifests/")
    assert all(f" /v2{own}/" in line for line in front.log if line != "GET /v2/")
    assert "/app:" in tool("build", "--install=uv.lock", *base, "--push", env=env)
    assert "with no tag" in tool.refuses("build", ".", *base, "--push", env={"CUDALAYER_REPO": f"{front.host}/a:1"})


def test_nvidias_wheels_are_the_layers_of_a_plain_image(tool, project, base):
    application = built(tool, ".", *base).components()
    assert application == built(tool, "12.1", "-c", "runtime,cudnn@9.2.0.82", "--no-deps", *base).components()


def test_one_digest_wherever_and_however_it_is_built(tool, project, base, tmp_path):
    first = tool("build", ".", *base)
    tool("lock", ".", *base)
    shutil.copytree(tool.cwd, tmp_path / "elsewhere/other name", copy_function=shutil.copyfile)
    shutil.copytree(tmp_path / "base", tmp_path / "elsewhere/base")
    tool.cwd = tmp_path / "elsewhere"
    for path in tool.cwd.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
        os.utime(path, (1, 1))
    for words in (["--jobs=1"], ["--lock", "other name/cudalayer.lock"], ["--repack"]):
        shutil.rmtree(tool.cache)
        assert tool("build", "other name", "--base=oci:base", *words, umask=0o77) == first


@pytest.mark.parametrize("way", ["--lock", "a lock beside it", "--cache-from"])
def test_an_edit_on_a_fresh_runner_downloads_nothing(tool, index, project, registry, repo, front, tmp_path, way):
    write_python_base(tmp_path / "base")
    push_layout(tmp_path / "base", f"{registry.host}/os/python:1")
    words = [".", "--base", f"{front.host}/os/python:1", "-t", f"{front.host}/{repo}:1"]
    if way == "--cache-from":
        words += [way, f"{front.host}/{repo}:1"]
    else:
        tool("lock", *words)
        words += [way, "cudalayer.lock"] * (way == "--lock")
    assert pushed_bytes(tool, *words) > 20_000_000
    assert ("--cache-from" in tool.said) == (way == "--cache-from")

    shutil.rmtree(tool.cache)
    index.log.clear()
    front.log.clear()
    tool.write("src/my_app/__init__.py", "def main():\n    print('edited')\n")
    assert pushed_bytes(tool, *words) < 20_000
    assert index.log == []
    assert not front.seen("GET .*" + Layout(tmp_path / "base").layers[0]["digest"])


def test_a_bump_moves_one_bucket_and_a_second_application_shares_the_rest(tool, index, project, base, tmp_path):
    before = built(tool, ".", *base)
    toy.write_wheel(tmp_path / "wheels", "helper", "2.0", {"helper.py": ""})
    uv(tool, index, "lock", "--upgrade")
    tool("build", ".", *base, "-o", "../new")
    after = Layout(tool.cwd / "../new")
    moved = [note for note, layer in zip(notes(after), after.layers[1:], strict=True) if layer not in before.layers]
    assert [note.split()[0] for note in moved] == ["packages,", "config", "project"]
    (change,) = tool.json("diff", "../out", "../new")[0]["changes"]
    assert change == {"kind": "package", "name": "helper", "old": "1.0", "new": "2.0"}


def test_plan_inspect_and_the_sbom_name_every_package(tool, index, project, base):
    (plan,) = tool.json("plan", ".", "--offline")
    assert "python:3.11-slim is not in the cache" in tool.said
    assert index.log == []
    assert plan["files"] == ["pyproject.toml", "src/my_app/__init__.py", "uv.lock"]
    names = {"blaze", "heavier", "heavy", "helper", "nvidia-cuda-runtime-cu12", "nvidia-cudnn-cu12"}
    assert {package["name"] for package in plan["packages"]} == names
    assert all(word in tool("plan", ".", *base, "-v") for word in (*names, *plan["files"]))
    built(tool, ".", *base)
    assert set(tool.json("inspect", "../out")[0]["packages"]) == {name for name in names if "nvidia" not in name}
    sbom = tool.write("../sbom.spdx.json", tool("sbom", "../out"))
    assert {package["name"] for package in json.loads(sbom.read_text())["packages"]} == names | {"application"}
    run("pyspdxtools", "-i", sbom)


@pytest.mark.parametrize("words", ["uv.lock", "pylock.toml", "hashed.txt", "plain.txt"])
def test_each_kind_of_lock_gives_the_same_image(tool, index, project, base, words):
    for options in ("-o pylock.toml", "-o hashed.txt", "-o plain.txt --no-hashes"):
        uv(tool, index, "export", "--no-dev", *options.split())
    image = built(tool, "--install", words, *base)
    assert "these are left out" in tool.said
    assert "project" not in notes(image)
    assert image.layers == built(tool, "--install", "uv.lock", *base).layers


def test_a_lock_with_no_cuda_builds(tool, index, base):
    write_project(tool, ["helper"])
    uv(tool, index, "lock")
    tool("lock", ".", *base)
    image = built(tool, "--lock", "cudalayer.lock")
    assert not any("cuda/" in name for layer in image.layers for name in image.members(layer))
    assert not {"CUDA_HOME", "NVIDIA_REQUIRE_CUDA"} & set(image.env)
    assert "helper" in tool("sbom", "../out")


def test_a_second_generation_is_an_ordinary_wheel(tool, index, base, tmp_path):
    toy.write_wheel(tmp_path / "wheels", "nvidia-cuda-runtime", "13.0.96", {"nvidia/cu13/lib/libcudart.so.13": "x"})
    write_project(tool, ["blaze==1.0", "next"])
    uv(tool, index, "lock")
    root = built(tool, ".", *base, "-c", "nccl").unpack(tmp_path / "root")
    assert (root / SITE / "nvidia/cu13/lib/libcudart.so.13").read_text() == "x"
    assert (root / SITE / "nvidia/cudnn/lib/libcudnn.so.9").is_symlink()
    assert (root / "usr/local/cuda/lib64/libnccl.so.2").exists()
    assert not (root / SITE / "nvidia/nccl").exists()


def test_the_default_base_comes_through_a_mirror(tool, project, registry, tmp_path):
    write_python_base(tmp_path / "base")
    push_layout(tmp_path / "base", f"{registry.host}/hub/library/python:3.11-slim")
    image = built(tool, ".", "--registry-mirror", f"http://{registry.host}/hub/")
    assert image.manifest["annotations"]["org.opencontainers.image.base.name"] == "docker.io/library/python:3.11-slim"
    tool.write(".python-version", b"\xef\xbb\xbf# ours\r\n3.13.1\r\n")
    assert "python:3.13-slim" in tool.fails("build", ".", "--registry-mirror", f"{registry.host}/hub")


def test_tool_cudalayer_is_a_spec(tool, index, base, tmp_path):
    with Index(tmp_path / "extra") as extra:
        write_package(tmp_path / "extra", "private", {"private.py": ""})
        settings = (
            f'[tool.cudalayer]\nbase = "{base[1]}"\nentrypoint = ["sh", "-c"]\ncmd = "\'a b\' c"\nexpose = [80]\n'
        )
        write_project(tool, ["private"], settings + f'venv = "/opt/env"\nextra-index-url = "{extra.simple}"\n')
        tool.write("r.txt", "private==1.0\n")
        config = built(tool, ".", "--install", "r.txt").config["config"]
    assert (config["Entrypoint"], config["Cmd"], list(config["ExposedPorts"])) == (
        ["sh", "-c"],
        ["a b", "c"],
        ["80/tcp"],
    )
    assert "VIRTUAL_ENV=/opt/env" in config["Env"]


@pytest.mark.parametrize("typed", ['["python", "-c", "a, b"]', "python -c 'a, b'", ' python  -c "a, b" '])
def test_a_command_is_words_or_a_json_list(tool, typed):
    assert built(tool, "12.1", "-c", "runtime", "--cmd", typed).config["config"]["Cmd"] == ["python", "-c", "a, b"]


def test_both_platforms_and_zstd(tool, index, tmp_path):
    layouts = {}
    for arch, machine in (("amd64", "x86_64"), ("arm64", "aarch64")):
        write_package(tmp_path / "wheels", "native", {"cpu": machine}, tag=f"cp311-cp311-manylinux_2_17_{machine}")
        libc = {f"usr/lib/{machine}-linux-gnu/libc.so.6": b"GNU C Library stable release version 2.36.\n"}
        layouts[arch] = write_layout(
            tmp_path / "base", [toy_base(more=applications.PYTHON | libc)], {"architecture": arch}
        )
    entries = [entry | {"platform": {"os": "linux", "architecture": arch}} for arch, entry in layouts.items()]
    write_index(tmp_path / "base", put(tmp_path / "base", "index.v1+json", {"schemaVersion": 2, "manifests": entries}))
    write_project(tool, ["native"])
    uv(tool, index, "lock")
    words = (".", "--base", f"oci:{tmp_path}/base", "--platform", "linux/amd64,linux/arm64", "--compression=zstd")
    for arch, machine in (("amd64", "x86_64"), ("arm64", "aarch64")):
        root = built(tool, *words, arch=arch).unpack(tmp_path / arch)
        assert (root / SITE / "cpu").read_text() == machine
        assert (root / "app/uv.lock").exists()


def test_sizes_that_the_lock_lacks_come_from_the_server(tool, index, project, base):
    text = (tool.cwd / "uv.lock").read_text()
    tool.write("uv.lock", re.sub(r", size = \d+", "", text))
    assert "package heavy 1.0" in notes(built(tool, ".", *base))
    assert not index.seen("/simple/")


def test_many_large_wheels_stay_under_the_limit_of_layers(tool, base):
    text = 'lock-version = "1.0"\n'
    for number in range(200):
        wheel = f'name = "p{number}-1-py3-none-any.whl", size = {20_000_000 + number}, hashes.sha256 = "{number:064}"'
        text += f'[[packages]]\nname = "p{number}"\nversion = "1"\nwheels = [{{ {wheel} }}]\n'
    tool.write("pylock.toml", text)
    names = [layer["name"] for layer in tool.json("plan", "--install", "pylock.toml", *base)[0]["layers"]]
    assert 90 <= len(names) < 100
    assert names[1:3] == ["package p199 1", "package p198 1"]
    assert len(tool("plan", "--install", "pylock.toml", *base).partition("the container")[0].splitlines()) < 110


def test_bytecode_is_reproducible_and_yields_to_an_edit(tool, index, base, tmp_path):
    write_package(
        tmp_path / "wheels", "pure", {"pure/__init__.py": "x = 'a' in {'a', 'b'}\n", "pure/old.py": "print 1"}
    )
    write_project(tool, ["pure"])
    uv(tool, index, "lock")
    first = tool.digest(".", *base, "--bytecode", "--cache-dir", "../other")
    tool("lock", ".", *base, "--bytecode")
    assert f'"interpreter": "{sys.version.split()[0]}"' in (tool.cwd / "cudalayer.lock").read_text()
    assert tool.digest("--lock", "cudalayer.lock", "-o", "../out") == first
    root = Layout(tool.cwd / "../out").unpack(tmp_path / "root")

    def compiled():
        script = f'{sys.executable} -Bv -c "import pure, my_app" 2>&1 | grep "code object from {root}" || true'
        return run("sh", "-c", script, env={"PYTHONPATH": f"{root}/{SITE}:{root}/app/src"})

    assert compiled() == ""
    (root / SITE / "pure/__init__.py").write_text("x = 'b' in {'a', 'b'}\n")
    assert "pure/__init__.py" in compiled()
    assert "needs CPython 3.11" in tool.refuses("build", ".", *base, "--bytecode", env={"PATH": "/nowhere"})


def test_in_a_container_it_runs_and_a_child_installs_one_more(tool, index, project, engine, python_base):
    real.fetch_with_dependencies("uv")
    index.folders.append(real.WHEELS)
    settings = [f"--env={name}={index.simple}" for name in ("PIP_INDEX_URL", "UV_DEFAULT_INDEX")]
    tool("build", ".", "--base", python_base, *settings, "-t", "app", "--load", "--engine", engine.name, env=engine.env)
    assert engine.run("--read-only", "--user=65532", "app") == "served\n"
    index.log.clear()
    script = "pip install -q --prefix /opt/uv uv; /opt/uv/bin/uv sync --no-dev --no-install-project --inexact --check"
    engine.run(
        "app",
        "sh",
        "-ec",
        f"{script}; /opt/uv/bin/uv pip check; pip install vision==1.0; python -c 'import vision'",
        network="host",
    )
    assert [name.split("-")[0] for name in index.downloads()] == ["uv", "vision"]
