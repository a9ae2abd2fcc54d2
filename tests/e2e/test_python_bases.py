"""What an application takes from its base's Python, and what it must not."""

import shutil

import pytest
from support.applications import SITE, write_package, write_project, write_python_base
from support.images import Layout, toy_base, write_layout
from support.registry import push_layout
from support.system import run

MARKED = 'alpha==1.0\nbeta==1.0 ; python_full_version < "3.11.3"\n'


@pytest.fixture
def marked(tool, tmp_path):
    for name in ("alpha", "beta"):
        write_package(tmp_path / "wheels", name, {f"{name}.py": ""})
    return ("--install", tool.write("pins.txt", MARKED))


def packages(tool, *words):
    return [package["name"] for package in tool.json("plan", *words)[0]["packages"]]


def test_the_patch_level_is_what_the_bases_python_says(tool, podman, python_base, marked, tmp_path):
    real = podman.run(podman.pull_layout(tmp_path / python_base[4:]), "python3", "-V").split()[1]
    tool.write("pins.txt", f'alpha==1.0 ; python_full_version == "{real}"\nbeta==1.0 ; python_full_version > "{real}"')
    assert packages(tool, *marked, "--base", python_base) == ["alpha"]


@pytest.mark.parametrize(
    "files",
    [
        {"usr/bin/python3.11": b"\0sqlite 3.40.1\0" + b"x" * 262_123 + b"\0003.11.2\0"},
        {"usr/lib/libpython3.11.so.1.0": b"/build/Python-3.11.2\0since 3.11.0 it is so\0"},
        {"usr/lib/x86_64-linux-gnu/libpython3.11.so.1.0": b"\0003.11.2+\0"},
        {"usr/include/python3.11/patchlevel.h": b'#define PY_VERSION "3.11.2"\n'},
    ],
    ids=["program", "library beside it", "library of the system", "header"],
)
def test_the_patch_level_is_found_where_the_interpreter_is(tool, marked, tmp_path, files):
    assert sorted(packages(tool, *marked, "--base", write_python_base(tmp_path / "base", files))) == ["alpha", "beta"]


def test_the_bases_patch_level_outranks_the_option_with_a_note(tool, marked, tmp_path):
    base = write_python_base(tmp_path / "base", {"usr/bin/python3.11": b"\0003.11.2\0"})
    assert sorted(packages(tool, *marked, "--base", base, "--python=3.11.9")) == ["alpha", "beta"]
    assert "the base has Python 3.11.2, so that counts and not 3.11.9" in tool.said


def test_a_patch_level_that_cannot_be_read_is_asked_for(tool, marked, tmp_path):
    words = (*marked, "--base", write_python_base(tmp_path / "base"))
    said = tool.refuses("build", *words, "-o", "out")
    assert 'python_full_version < "3.11.3"' in said
    assert "--python 3.11.1" in said
    assert sorted(packages(tool, *words, "--python", "3.11.2")) == ["alpha", "beta"]
    assert packages(tool, *words, "--python", "3.11.3") == ["alpha"]


def test_a_series_alone_is_told_to_decide_a_marker(tool):
    tool.write(
        "pins.txt", 'nvidia-cuda-runtime-cu12==12.1.55\nnvidia-nccl-cu12==2.18.1; python_full_version < "3.11.3"'
    )
    assert "nccl" not in tool.plan("--for", "pins.txt", "--python", "3.11")
    assert "warning: the patch level of Python 3.11 is not known" in tool.said
    assert "nccl" in tool.plan("--for", "pins.txt", "--python", "3.11.2")
    assert "warning" not in tool.said


@pytest.mark.parametrize(
    ("entrypoint", "words", "expected"),
    [
        (["/usr/bin/python3.11"], (), ["serve"]),
        (["/usr/bin/server", "--verbose"], (), ["serve"]),
        (["/usr/bin/python3.11"], ("--cmd", "uvicorn app:api"), ["uvicorn", "app:api"]),
        (["/usr/bin/python3.11", "-u"], ("--cmd", "python a.py"), ["python", "a.py"]),
        (["/usr/bin/python3.11"], ("--cmd", "main.py"), ["/venv/bin/python", "main.py"]),
        (["/usr/bin/python", "-u"], ("--cmd", "-m app"), ["/venv/bin/python", "-u", "-m", "app"]),
        (["tini", "--"], ("--cmd", "serve"), ["tini", "--", "serve"]),
        (["tini", "--"], ("--entrypoint", "/usr/bin/python3"), ["/usr/bin/python3"]),
    ],
)
def test_a_bases_entrypoint_neither_swallows_the_command_nor_outranks_the_venv(
    tool, tmp_path, entrypoint, words, expected
):
    python = {"usr/bin/python3.11": b"", "usr/bin/python3": "python3.11"}
    write_layout(tmp_path / "base", [toy_base(more=python)], {"config": {"Entrypoint": entrypoint, "Cmd": ["-h"]}})
    write_project(tool, [])
    words = (".", "--install", tool.write("pins.txt", ""), "--base", f"oci:{tmp_path}/base", *words)
    assert tool.json("plan", *words)[0]["command"] == expected


def test_a_bases_own_venv_does_not_outrank_ours_in_a_shell(app, podman, python_base, tmp_path):
    own = {"opt/own/bin/python": "/usr/bin/python3", "opt/own/bin/activate": b"export PATH=/opt/own/bin:$PATH SET=yes"}
    variables = {"BASH_ENV": "/opt/own/bin/activate", "ENV": "production", "PYTHONHOME": "/usr"}
    variables["PYTHONPATH"] = "/opt/own/lib/site-packages:/src"
    app.base = ("--base", f"oci:{Layout(tmp_path / python_base[4:]).child(tmp_path / 'child', own, variables)}")
    app.build()
    script = 'python -c "import sys; print(sys.prefix)"; echo $SET $ENV $PYTHONPATH'
    assert podman.run(podman.pull_layout(app.out), "bash", "-c", script) == "/venv\nyes production /src\n"


def test_an_application_on_an_application_has_one_version_of_each_package(tool, podman, python_base, tmp_path):
    scripts = {"INFO/entry_points.txt": "[console_scripts]\nold-tool = shop:main\n"}
    old = {"shop/__init__.py": "", "shop/gone.py": "", "shop/old/a.py": "", "space/__init__.py": ""}
    write_package(tmp_path / "wheels", "shop", old | scripts)
    write_package(tmp_path / "wheels", "shop", {"shop/__init__.py": ""}, version="2.0")
    write_package(tmp_path / "wheels", "kept", {"space/__init__.py": "", "space/kept.py": ""})
    write_project(tool, [])
    tool.write("pins.txt", "shop==1.0\nkept==1.0\n")
    tool("build", ".", "--install", "pins.txt", "--base", python_base, "--bytecode", "-o", "../first")

    tool.write("pins.txt", "shop==2.0\n")
    tool.write("pyproject.toml", (tool.cwd / "pyproject.toml").read_text().replace('"1.0"', '"1.1"'))
    words = (".", "--install", "pins.txt", "--base", "oci:../first")
    digest = tool.digest(*words, "-o", "../second")
    found = podman.run(
        podman.pull_layout(tmp_path / "second"),
        "sh",
        "-c",
        f"cd /{SITE}; ls -d *-info shop/* space/*.py /venv/bin/*-*; true",
    )
    assert found.split() == [
        *("kept-1.0.dist-info", "my_app-1.1.dist-info", "shop-2.0.dist-info"),
        *("shop/__init__.py", "space/__init__.py", "space/kept.py"),
    ]
    tool("lock", *words, "-o", "../a.lock")
    shutil.rmtree(tool.cache)
    assert tool.digest("--lock", "../a.lock", "-o", "../third") == digest


@pytest.mark.parametrize("words", [(), ("--bytecode",)])
def test_no_code_of_the_projects_earlier_image_stays(tool, podman, python_base, tmp_path, words):
    write_project(tool, [])
    for name, text in {"pins.txt": "", "src/gone/a.py": "", "models/weights": "kept"}.items():
        tool.write(name, text)
    tool("build", ".", "--install", "pins.txt", "--base", python_base, *words, "-o", "../first")

    for name in ("src", "models"):
        shutil.rmtree(tool.cwd / name)
    tool.write("src/my_app.py", "def main():\n    print('new')\n")
    tool("build", ".", "--install", "pins.txt", "--base", "oci:../first", "-o", "../second")
    script = "python -Bc 'import my_app; my_app.main()'; ls src; cat models/weights"
    assert podman.run(podman.pull_layout(tmp_path / "second"), "sh", "-ec", script) == "new\nmy_app.py\nkept"


def test_the_locks_cuda_replaces_wheels_that_the_bases_venv_has(tool, tmp_path):
    info = f"{SITE}/nvidia_cuda_runtime_cu12-12.0.1.dist-info"
    record = b"nvidia/runtime/lib/old.so,,\n"
    venv = {"venv/pyvenv.cfg": b"", f"{SITE}/nvidia/runtime/lib/old.so": b"", f"{info}/RECORD": record}
    words = ("--install", tool.write("pins.txt", "nvidia-cuda-runtime-cu12==12.1.55"))
    tool("build", *words, "--base", write_python_base(tmp_path / "base", venv), "-o", "out")
    run("umoci", "unpack", "--rootless", "--image", f"{tool.cwd}/out:{Layout(tool.cwd / 'out').tag}", tmp_path / "root")
    site = tmp_path / "root/rootfs" / SITE
    assert [path.name for path in site.glob("*-info")] == ["nvidia_cuda_runtime_cu12-12.1.55.dist-info"]
    assert [path.name for path in site.glob("nvidia/runtime/lib/*")] == ["libcudart.so.12"]


@pytest.mark.parametrize("kind", ["+gzip", "+zstd", ""], ids=["gzip", "zstd", "plain"])
def test_an_earlier_image_that_was_compressed_again_gives_the_usual_one(tool, marked, registry, repo, tmp_path, kind):
    words = (*marked, "--python", "3.11.2", "--base", write_python_base(tmp_path / "base"))
    usual = tool.digest(*words, "-o", "out")
    Layout(tool.cwd / "out").compressed_again(tmp_path / "again", kind)
    push_layout(tmp_path / "again", f"{registry.host}/{repo}:1")
    shutil.rmtree(tool.cache)
    assert (
        tool.digest(*words, "--cache-from", f"{registry.host}/{repo}:1", "--push", "-t", f"{registry.host}/{repo}:2")
        == usual
    )
    assert "is not used" not in tool.said
