"""Packages, completions, the manual page and the examples."""

import json
import os
import re
import shutil
import sys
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
        "build --components a,cud": "a,cudnn",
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
    files = sorted((ROOT / "examples/kubernetes").glob("*.yaml"))
    assert run("kubernetes-validate", "--strict", "-k", "1.33", *files).count("passed") == 3


@full
def test_the_workflow_example():
    assert (
        json.loads(run("actionlint", "-format", "{{json .}}", ROOT / "examples/github-actions.yml", env=os.environ))
        == []
    )
