"""Packages, completions, the manual page and the examples."""

import email.utils
import json
import os
import re
import shutil
import sys
import tomllib
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from support import real
from support.system import ROOT, run
from support.tool import BINARY

full = pytest.mark.full
BUILD = Path(BINARY).parent


def assert_runs_the_main_job(real_tool, binary):
    real.fetch("12.8", "runtime,nvrtc")
    expected = real_tool.digest("12.8", "-c", "runtime,nvrtc")
    shutil.rmtree(real_tool.cache)
    real_tool.binary = binary
    assert real_tool.digest("12.8", "-c", "runtime,nvrtc") == expected


def test_cmake_install(real_tool, tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "usr")
    assert_runs_the_main_job(real_tool, tmp_path / "usr/bin/cudalayer")
    page = run("sh", "-c", 'MANWIDTH=200 man --warnings -l "$0" 2>&1', tmp_path / "usr/share/man/man1/cudalayer.1")
    assert "--components LIST" in page
    assert "troff" not in page
    version = re.search(r"project\(cudalayer VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert real_tool("--version") == f"cudalayer {version}\n"
    assert real_tool("help", "build") == real_tool("build", "--help")
    assert f"## {version}" in (ROOT / "CHANGELOG.md").read_text()


@full
@pytest.mark.engine
def test_the_deb_on_a_fresh_debian(real_tool, tmp_path):
    run("cpack", "-B", tmp_path, cwd=BUILD)
    deb, root = next(tmp_path.glob("cudalayer_*.deb")), tmp_path / "root"
    install = f'--customize-hook=cp {deb} "$1/a.deb" && chroot "$1" apt-get install -y --no-install-recommends /a.deb'
    run("mmdebstrap", "--variant=apt", install, "bookworm", root)
    shutil.copy(real.debian() / "minimal.toml", root)
    real_tool.env["CUDALAYER_SPECS"] = real.debian()
    script = real_tool.write("inside", f'#!/bin/sh\nCUDALAYER_SPECS=/ exec chroot {root} cudalayer "$@"\n')
    script.chmod(0o755)
    assert_runs_the_main_job(real_tool, script)


@full
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip_install(real_tool, tmp_path, source):
    pip = tmp_path / "venv/bin/pip"
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    if source == "wheel":
        run(pip, "wheel", ROOT, "-w", tmp_path)
    run(pip, "install", next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+file://{ROOT}")
    assert_runs_the_main_job(real_tool, tmp_path / "venv/bin/cudalayer")


def test_completions(tool):
    script = (
        tool("completions", "bash") + 'COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _cudalayer; echo "${COMPREPLY[@]}"'
    )
    for typed, expected in {
        "ver": "verify",
        "build --comp": "--components --compression",
        "build --components a,cud": "a,cudnn a,cudnn-jit",
    }.items():
        assert run("bash", "-c", script, "bash", "cudalayer", *typed.split()) == expected + "\n"
    assert run("fish", "-c", tool("completions", "fish") + "complete -C 'cudalayer env --shell po'").startswith(
        "powershell"
    )
    run("zsh", "-n", tool.write("_cudalayer", tool("completions", "zsh")))


def test_the_reference_names_every_option(tool):
    reference = (ROOT / "docs/commands.md").read_text()
    words = set(re.findall(r"^\.SS (\w+)", tool("manual"), re.M)) | set(
        re.findall(r"--[a-z-]+", tool("manual").replace("\\-", "-"))
    )
    assert len(words) > 50
    assert {word for word in words if not re.search(rf"`[^`\n]*{word}\b", reference)} == set()


def test_the_example_spec_plans(tool):
    plans = tool.json("plan", ROOT / "examples/cudalayer.toml")
    assert [(plan["cuda"], len(plan["platforms"])) for plan in plans] == [("12.8.1", 2), ("12.8.1", 1), ("13.0.2", 1)]


def test_the_kubernetes_examples():
    files = sorted((ROOT / "examples").rglob("*.yaml"))
    assert run("kubernetes-validate", "--strict", "-k", "1.33", *files).count("passed") == 4


@full
def test_the_workflows():
    files = (ROOT / "examples/github-actions.yml", ROOT / ".github/workflows/ci.yml")
    assert json.loads(run("actionlint", "-format", "{{json .}}", *files, env=os.environ)) == []


def defaults_of_a_stock_build(folder, env):
    script = folder / "show.cmake"
    names = "${CUDALAYER_DEFAULT_INDEX_URL} ${CUDALAYER_DEFAULT_DEBIAN_MIRROR}"
    script.write_text(f'include({ROOT}/cmake/Defaults.cmake)\nmessage(STATUS "{names}")\n')
    return run("cmake", "-P", script, env=os.environ | env).split()[1:]


def test_the_default_mirror_is_debootstraps(tmp_path):
    (tmp_path / "debootstrap").write_text('#!/bin/sh\nDEF_MIRROR="http://mirror.test/debian"\n')
    (tmp_path / "debootstrap").chmod(0o755)
    assert defaults_of_a_stock_build(tmp_path, {"PATH": f"{tmp_path}:{os.environ['PATH']}"})[1] == "http://mirror.test"
    assert re.fullmatch(r"https?://[\w.]+", defaults_of_a_stock_build(tmp_path, {})[1])


def test_the_default_index_is_found_though_the_build_hides_pip(tmp_path):
    for module in ("pip", "ensurepip"):
        (tmp_path / f"{module}.py").write_text("raise ImportError")
    assert re.fullmatch(r"https://.+/simple", defaults_of_a_stock_build(tmp_path, {"PYTHONPATH": str(tmp_path)})[0])


def test_the_snapshots_timestamp_follows_the_lists_that_named_the_pins(tmp_path):
    run(ROOT / "ci/debian-packages", tmp_path, "amd64")
    lists = "".join(path.read_text() for path in tmp_path.glob("apt-amd64/lists/*Release"))
    released = max(map(email.utils.parsedate_to_datetime, re.findall(r"^Date: (.*)", lists, re.M)))
    written = datetime.fromisoformat(tomllib.loads((tmp_path / "minimal.toml").read_text())["timestamp"])
    assert timedelta(hours=6) < written - released < timedelta(days=1)


def test_no_pipe_in_the_workflow_example_can_hide_a_failure():
    assert not re.search(r"cudalayer .*\|", (ROOT / "examples/github-actions.yml").read_text())
