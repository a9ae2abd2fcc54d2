"""The released program for Windows, under Wine."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from support import real, wine
from support.applications import write_package, write_python_base
from support.registry import Registry
from support.system import PROGRAMS, ROOT, run
from support.tool import Tool
from support.wine import windows_path

pytestmark = pytest.mark.full
MINGW = "x86_64-w64-mingw32-gcc-posix"


@pytest.fixture
def twin(tmp_path):
    """Makes, for a tool, one that runs the Windows program with the same settings and a cache of its own."""

    def twin(tool):
        settings = {name: value for name, value in tool.env.items() if name.startswith("CUDALAYER_")}
        windows = Tool(tmp_path / "windows", real.released("windows-amd64"), **settings)
        windows.cwd = tool.cwd
        return windows

    return twin


def batch(tool, script):
    """What a batch file prints."""
    tool.write("script.cmd", script.replace("\r\n", "\n").replace("\n", "\r\n"))
    return run(wine.WINE, "cmd", "/c", "script.cmd", cwd=tool.cwd, env=wine.settings_for(tool.home), errors="replace")


def test_the_main_job_has_linuxs_digest(real_tool, twin, registry, repo):
    real.fetch("12.8", "runtime,nvrtc,cublas,cudnn")
    words = ("12.8", "--components", "runtime,cudnn", "--push", "-t", f"{registry.host}/{repo}:1")
    windows = twin(real_tool)
    assert windows.digest(*words, "--repack") == real_tool.digest(*words)
    assert "CUDA will load" in windows("verify", words[-1])


def test_a_real_application_has_linuxs_digest(real_tool, real_index, twin, python_base, registry, repo):
    real.service(real_tool.cwd, real_index)
    words = (".", "--base", python_base, "--push", "-t", f"{registry.host}/{repo}:1")
    assert twin(real_tool).digest(*words) == real_tool.digest(*words)


def test_a_projects_execute_bits_are_gits_or_else_a_scripts(tool, twin, tmp_path):
    write_package(tmp_path / "wheels", "small", {"small.py": ""})
    tool.write("app/pyproject.toml", '[project]\nname = "app"\nversion = "1"\ndependencies = ["small"]\n')
    tool.write("app/requirements.txt", "small==1.0\n")
    files = {"tracked": ("data", 0o755), "plain.py": ("#!/bin/python", 0o644), "dir/ünï çode.sh": ("#!/bin/sh", 0o755)}
    for name, (text, mode) in files.items():
        tool.write(f"app/{name}", text).chmod(mode)
    run("sh", "-c", "git init -q && git add tracked plain.py", cwd=tool.cwd / "app")
    words = ("app", "--install=app/requirements.txt", "--base", write_python_base(tmp_path / "base"), "-o")
    env = {"WINEPATH": windows_path(tool.cwd)}
    for name, option in {"TRACKED": "--stage", "UNTRACKED": "--others"}.items():
        env[name] = windows_path(tool.write(name, run("git", "ls-files", "-z", option, cwd=tool.cwd / "app")))
    run(MINGW, PROGRAMS / "replay_git.c", "-o", "git.exe", cwd=tool.cwd)
    assert twin(tool).digest(*words, "a.tar", env=env) == tool.digest(*words, "b.tar")


def test_the_file_that_cmd_redirects_to_stays_out(tool, app):
    program = windows_path(real.released("windows-amd64"))
    batch(tool, f"{program} plan . --base oci:../base --offline --json >plan.json\n")
    (plan,) = json.loads((tool.cwd / "plan.json").read_text())
    assert plan["left_out"] == [{"path": "plan.json", "reason": "log", "tracked": False}]


def test_paths_with_drives_spaces_and_any_letters(tool, twin):
    windows, folder = twin(tool), windows_path(tool.cwd / "Übung 模型 (x86)")
    tool.write("Übung 模型 (x86)/wéights.bin", "1")
    words = ("12.1", "-c", "runtime", "--copy", rf"{folder}\wéights.bin:/model/")
    digest = windows.digest(*words, "-o", rf"{folder}\lay out", "--cache-dir", rf"{folder}\cache")
    assert digest == tool.digest("12.1", "-c", "runtime", "--copy", "Übung 模型 (x86)/wéights.bin:/model/")
    for name in (rf"{folder}\lay out", rf"oci:{folder}\lay out"):
        assert windows.json("inspect", name)[0]["digest"] == digest

    windows("lock", *words, "-o", rf"{folder}\cudalayer.lock")
    assert tool.digest("--lock", "Übung 模型 (x86)/cudalayer.lock") == digest


def test_pips_settings_and_docker_desktops_logins(tool, twin, index, tmp_path):
    windows = twin(tool)
    del windows.env["CUDALAYER_INDEX_URL"], windows.env["PIP_CONFIG_FILE"]
    for folder in ("Roaming/pip", ".docker", "bin"):
        (windows.home / folder).mkdir(parents=True)
    (windows.home / "Roaming/pip/pip.ini").write_text(f"[global]\r\nindex-url = {index.simple}\r\n")
    (windows.home / ".docker/config.json").write_text('{"credsStore": "desktop"}')
    answer = json.dumps(json.dumps({"Username": "ann", "Secret": "s3cret"}))
    tool.write("helper.c", f"#include <stdio.h>\nint main(void) {{ while (getchar() != EOF); puts({answer}); }}")
    run(MINGW, "helper.c", "-o", "docker-credential-desktop.exe", cwd=tool.cwd)
    run("htpasswd", "-Bbc", tmp_path / "users", "ann", "s3cret")
    with Registry(
        tmp_path / "registry", auth={"htpasswd": {"realm": "test", "path": str(tmp_path / "users")}}
    ) as registry:
        words = ("build", "12.1", "-c", "runtime", "--push", "-t", f"{registry.host}/a:1")
        assert "401" in windows.fails(*words), "a helper in the current folder must not be run"
        shutil.move(tool.cwd / "docker-credential-desktop.exe", windows.home / "bin")
        windows(*words, env={"WINEPATH": windows_path(windows.home / "bin")})


def test_after_install_and_env_nvrtc_compiles_and_opencl_links(real_tool, twin):
    real.fetch("12.8", "runtime,nvrtc,opencl", "windows-amd64")
    windows, prefix = twin(real_tool), real_tool.cwd / "my cuda 100%"
    windows("install", "12.8", "-c", "runtime,nvrtc,opencl", "--with=r", "--prefix", windows_path(prefix))
    run(MINGW, PROGRAMS / "nvrtc.c", "-o", real_tool.cwd / "nvrtc.exe")
    run(
        MINGW,
        PROGRAMS / "platforms.c",
        f"-I{prefix}/include",
        f"-L{prefix}/lib/x64",
        "-lOpenCL",
        "-o",
        real_tool.cwd / "cl.exe",
    )
    windows("env", "--prefix", prefix, "--shell=cmd")
    out = batch(windows, windows.raw + "@nvrtc.exe\n@cl.exe\n@set CUDA_PATH\n")
    assert out.splitlines() == ["nvrtc compiled a kernel", "0 platforms", f"CUDA_PATH={windows_path(prefix)}"]

    windows("env", "--prefix", prefix)
    assert run("pwsh", "-NoProfile", "-Command", windows.raw + "$env:CUDA_HOME") == windows_path(prefix) + "\n"
    assert "are as they were installed" in windows("verify", prefix)
    assert windows("uninstall", "--prefix", prefix).startswith("removed ")
    assert not prefix.exists()


def test_doctor_finds_the_driver_and_the_dlls(tool, twin):
    windows = twin(tool)
    windows("install", "12.1", "-c", "runtime", "--prefix=cuda")
    assert "there is no driver" in windows("doctor", status=1)
    driver = Path(wine.SETTINGS["WINEPREFIX"], "drive_c/windows/system32/nvcuda.dll")
    run(MINGW, "-shared", PROGRAMS / "driver.c", "-DVERSION=12040", "-DSTATUS=0", "-o", driver)
    try:
        found = windows.json("doctor", "cuda")
    finally:
        driver.unlink()
    assert (found["driver"]["cuda"], found["toolkits"]["12.8"], found["toolkits"]["13.0"]) == (
        "12.4",
        "compatible",
        "no",
    )
    assert found["libraries"] == {"cudart64_12.dll": [f"{tool.cwd}/cuda/bin/cudart64_12.dll"]}


def test_installs_into_one_folder_wait_for_each_other(tool, twin):
    windows, components = twin(tool), ["runtime", "nvrtc", "cublas", "cudnn"]
    running = [windows.start("install", "12.1", "-c", name, "--no-deps", "--prefix=cuda") for name in components]
    assert [(each.communicate()[0] != "", each.returncode) for each in running] == [(True, 0)] * 4
    assert [each["component"] for each in windows.json("inspect", "cuda")[0]["components"]] == components


def test_the_tests_that_need_no_engine():
    """Less those that not_under_wine.toml lists."""
    env = os.environ | {"CUDALAYER_BINARY": str(real.released("windows-amd64"))}
    run(sys.executable, "-m", "pytest", "-q", "-m", "not full and not engine", cwd=ROOT, env=env)
