"""Folders: install, path and env."""

import json
import random
import threading
import time

import pytest
from support import real, toy
from support.images import Layout
from support.system import ROOT, run, snapshot, wait_for

ODD = "my 'cuda' \"x\" $HOME \\ `é`"


def install(tool, components, *words, **options):
    tool("install", "12.1", "-c", components, "--prefix", "cuda", *words, **options)
    return versions(tool)


def versions(tool):
    listed = json.loads((tool.cwd / "cuda/share/cudalayer/contents.json").read_text())["components"]
    return {component["name"]: component["version"] for component in listed}


def test_a_folder_holds_the_images_tree(tool, tmp_path):
    tool("install", "12.1", "--prefix", "cuda", env={"CUDA_COMPONENTS": "runtime, cudnn"})
    tool("build", "12.1", "-c", "runtime,cudnn", "--base", "scratch", "-o", "out")
    folder = snapshot(tool.cwd / "cuda")
    del folder["share/cudalayer/receipt.json"]
    assert folder == snapshot(Layout(tool.cwd / "out").unpack(tmp_path / "root") / "usr/local/cuda")


def test_a_rerun_adds_changes_and_mends(tool, index):
    install(tool, "cudnn@9.2.0.82")
    index.log.clear()
    assert install(tool, "nccl") == {"nvrtc": "12.1.55", "cublas": "12.1.0.26", "cudnn": "9.2.0.82", "nccl": "2.18.1"}
    assert len(index.downloads()) == 1
    (tool.cwd / "cuda/include/nccl.h").unlink()
    assert install(tool, "cudnn@9.10.2.21")["cudnn"] == "9.10.2.21"
    assert (tool.cwd / "cuda/include/cudnn.h").read_text() == "// 9.10.2.21\n"
    assert (tool.cwd / "cuda/include/nccl.h").exists()
    assert install(tool, "runtime", "--exact") == {"runtime": "12.1.55"}
    assert not list((tool.cwd / "cuda").rglob("*cudnn*"))


def test_it_never_removes_what_it_did_not_write(tool):
    mine = [tool.write("cuda/include/mine.h", "mine"), tool.write("cuda/include/nccl.h", "mine")]
    install(tool, "cudnn")
    mine.append(tool.write("cuda/include/cudnn.h", "mine"))
    before = snapshot(tool.cwd)
    for components, name in (("runtime,nccl", "nccl.h"), ("cudnn@9.10.2.21", "cudnn.h")):
        assert f"include/{name} is in the way" in tool.fails("install", "12.1", "-c", components, "--prefix", "cuda")
        assert snapshot(tool.cwd) == before
    install(tool, "runtime", "--exact")
    assert "left in place" in tool.said
    assert [path.read_text() for path in mine] == ["mine"] * 3


def test_it_writes_through_no_link(tool):
    tool.write("elsewhere/keep", "")
    (tool.cwd / "cuda").mkdir()
    (tool.cwd / "cuda/include").symlink_to("../elsewhere")
    assert "is in the way" in tool.fails("install", "12.1", "-c", "runtime", "--prefix", "cuda")
    assert list(snapshot(tool.cwd / "elsewhere")) == ["keep"]


def test_a_killed_install_is_undone_by_the_next(tool, tmp_path):
    for version in ("1", "2"):
        headers = {f"nvidia/cublas/include/{n}/v{n % 2 and version}.h": version for n in range(1500)}
        toy.write_component(tmp_path / "wheels", "cublas", version, tool.platform(), headers)
    install(tool, "cublas@1")
    before, dice, journal = snapshot(tool.cwd), random.Random(1), tool.cwd / "cuda/.cudalayer-install/journal"
    interrupted = 0
    for _ in range(4):
        process = tool.start("install", "12.1", "-c", "cublas@2", "--prefix", "cuda")
        while not journal.exists() and process.poll() is None:
            time.sleep(0.001)
        time.sleep(dice.random() * 0.05)
        process.kill()
        process.communicate()
        if journal.exists():
            interrupted += 1
            tool.refuses("install", "12.1", "-c", "unknown", "--prefix", "cuda")
        else:
            install(tool, "cublas@1")
        assert snapshot(tool.cwd) == before
    assert interrupted


def test_windows(tool):
    tool("install", "12.1", "--prefix", "cuda", "--with", "r", env={"CUDA_PLATFORM": "windows-x64"})
    assert "skipped, since they exist for Linux only: nccl" in tool.said
    files = snapshot(tool.cwd / "cuda")
    assert {"bin/cudart64_12.dll", "bin/cudnn64_9.dll", "include/cudnn.h"} <= set(files)
    assert all(isinstance(content, bytes) for content in files.values())
    assert tool("path", "lib", "--prefix", "cuda") == f"{tool.cwd}/cuda/bin\n"
    assert "holds CUDA for windows/amd64" in tool.refuses("install", "12.1", "--prefix", "cuda", "--platform", "amd64")


def test_path_of_each_kind(tool):
    install(tool, "cudnn")
    for kind, folder in {"lib": "/lib64", "include": "/include", "bin": "/bin", "root": ""}.items():
        assert tool("path", kind, "cuDNN", env={"CUDA_HOME": "cuda"}) == f"{tool.cwd}/cuda{folder}\n"
    assert "nccl is not in" in tool.fails("path", "lib", "nccl", "--prefix", "cuda")
    assert "holds no CUDA from cudalayer" in tool.refuses("path", "lib", "--prefix", ".")


@pytest.mark.parametrize(
    "shell",
    ["sh", "fish", "json", pytest.param("powershell", marks=pytest.mark.full)],
)
def test_env_keeps_odd_paths_whole(tool, shell):
    name = ODD + ("\u2019" if shell == "powershell" else "")
    root = str(tool.cwd / name)
    tool("install", "12.1", "-c", "runtime", "--prefix", name)
    script = tool("env", "--prefix", name, "--shell", shell)
    if shell == "json":
        values = json.loads(script)
    else:
        command = ["pwsh", "-NoProfile", "-Command"] if shell == "powershell" else [shell, "-c"]
        env = {"PATH": tool.env["PATH"], "HOME": str(tool.home), "LC_ALL": "C.UTF-8"}
        values = dict(line.partition("=")[::2] for line in run(*command, script + "env", env=env).splitlines())
    assert (values["CUDA_HOME"], values["LD_LIBRARY_PATH"]) == (root, root + "/lib64")
    assert values["PATH"].startswith(root + "/bin:")
    assert values["PATH"].endswith(tool.env["PATH"])


def test_nothing_is_dropped_or_passed_over_in_silence(tool):
    real.fetch("13.0", "crt")
    tool("install", "13.0", "-c", "crt", "--prefix", "cuda", "--find-links", real.WHEELS)
    assert "holds crt, which CUDA 12.1 lacks" in tool.refuses("install", "12.1", "-c", "nccl", "--prefix", "cuda")
    install(tool, "nccl", "--exact")
    tool.write("cuda/lib64/libnccl.so.2", "")
    install(tool, "nccl")
    assert "restore them: lib64/libnccl.so.2" in tool.said
    (tool.cwd / "cuda/share/cudalayer/contents.json").unlink()
    assert "pass --exact" in tool.refuses("install", "12.1", "-c", "nccl", "--prefix", "cuda")
    assert install(tool, "nccl", "--exact") == {"nccl": "2.18.1"}


def test_installs_take_turns_though_the_first_removes_the_folder(tool, index, tmp_path):
    gates = {name: threading.Event() for name in ("runtime", "cublas", "nvrtc")}
    index.hook = lambda r: [gate.wait(60) for name, gate in gates.items() if r.matches(f"^GET .*{name}.*whl")]

    def start(name):
        return tool.start("install", "12.1", "-c", name, "--prefix", "new/cuda", "--cache-dir", tmp_path / name)

    first = start("runtime")
    wait_for(lambda: index.seen("runtime.*whl"))
    second = start("cublas")
    time.sleep(0.5)
    first.terminate()
    first.communicate()
    wait_for(lambda: index.seen("cublas.*whl"))
    third = start("nvrtc")
    time.sleep(1)
    assert not index.seen("nvrtc")
    for gate in gates.values():
        gate.set()
    assert [process.communicate() and process.returncode for process in (second, third)] == [0, 0]
    installed = tool.json("install", "12.1", "-c", "cublas", "--prefix", "new/cuda")["components"]
    assert set(installed) == {"nvrtc", "cublas"}


def kill_while_files_move(tool, tmp_path):
    """Leaves a first install of cublas half done, with its first header in place."""
    headers = {f"nvidia/cublas/include/{n}/a.h": "ours" for n in range(3000)}
    toy.write_component(tmp_path / "wheels", "cublas", "1", tool.platform(), headers)
    process = tool.start("install", "12.1", "-c", "cublas@1", "--prefix", "cuda")
    while not (tool.cwd / "cuda/include/0/a.h").exists():
        assert process.poll() is None
    process.kill()
    process.communicate()
    assert (tool.cwd / "cuda/.cudalayer-install/journal").exists()


def test_path_undoes_a_killed_install(tool, tmp_path):
    install(tool, "runtime")
    before = snapshot(tool.cwd)
    kill_while_files_move(tool, tmp_path)
    assert "cublas is not in" in tool.fails("path", "lib", "cublas", "--prefix", "cuda")
    assert snapshot(tool.cwd) == before


def test_undoing_a_killed_install_spares_what_was_written_since(tool, tmp_path):
    kill_while_files_move(tool, tmp_path)
    mine = tool.write("cuda/include/0/a.h", "mine")
    install(tool, "runtime")
    assert mine.read_text() == "mine"


def test_path_names_no_library_that_is_gone(tool):
    install(tool, "nccl")
    (tool.cwd / "cuda/lib64/libnccl.so.2").unlink()
    assert "of nccl is missing" in tool.fails("path", "lib", "nccl", "--prefix", "cuda")


def test_a_changed_recipe_is_installed_again(tool, tmp_path):
    install(tool, "cublas")
    catalogue = (ROOT / "specs/components.toml").read_text()
    (tmp_path / "specs/components.toml").write_text(
        catalogue.replace('name = "cublas"', 'name = "cublas"\nexclude = ["*.h"]')
    )
    install(tool, "cublas")
    assert "unchanged" not in tool.said
    assert not (tool.cwd / "cuda/include/cublas.h").exists()


def test_plan_shows_what_an_install_would_do_and_changes_nothing(tool, index):
    (first,) = tool.json("plan", "12.1", "-c", "runtime", "--prefix=cuda")
    assert [(each["name"], each["state"]) for each in first["components"]] == [("runtime", "to download")]
    assert not (tool.cwd / "cuda").exists()
    tool("install", "12.1", "-c", "runtime", "--prefix=cuda")
    (second,) = tool.json("plan", "12.1", "-c", "nvrtc", "--prefix=cuda")
    assert [each["state"] for each in second["components"]] == ["installed", "to download"]
    assert len(index.downloads()) == 1
    assert "--push is for an image" in tool.refuses("plan", "12.1", "--prefix=cuda", "--push")


def test_the_total_comes_before_the_download(real_tool):
    real.fetch("12.8", "runtime", "windows-amd64")
    words = ("12.8", "-c", "runtime", "--platform=windows-x64", "--prefix=cuda")
    assert real_tool("plan", *words).endswith("  944 kB to download\n")
    real_tool("install", *words)
    assert real_tool.said.startswith("note: 944 kB to download\n")


def test_uninstall_removes_only_our_files(tool):
    tool("install", "12.1", "-c", "runtime,nvrtc", "--with=r", "--prefix=cuda")
    tool.write("cuda/R/mine/DESCRIPTION", "mine")
    tool.write("cuda/include/cudart.h", "edited")
    tool("uninstall", "--prefix=cuda")
    assert "include/cudart.h" in tool.said
    assert snapshot(tool.cwd / "cuda") == {"R/mine/DESCRIPTION": b"mine", "include/cudart.h": b"edited"}
    assert "holds no CUDA" in tool.refuses("uninstall", "--prefix=cuda")


@pytest.mark.parametrize("was_there", [False, True])
def test_uninstall_leaves_what_was_there_before(tool, was_there):
    if was_there:
        (tool.cwd / "cuda").mkdir()
    for component in ("runtime", "nvrtc"):
        tool("install", "12.1", "-c", component, "--prefix=cuda")
    tool("uninstall", "--prefix=cuda")
    assert [path.name for path in tool.cwd.rglob("*")] == ["cuda"] * was_there


def test_uninstall_takes_its_links_out_of_a_venv(tool):
    tool.write("venv/pyvenv.cfg", "")
    tool.write("venv/lib/python3.11/site-packages/mine.py", "")
    tool("install", "12.1", "-c", "runtime", "--prefix=cuda", "--venv=venv")
    tool("uninstall", "--prefix=cuda")
    assert {path.rpartition("/")[2] for path in snapshot(tool.cwd)} == {"pyvenv.cfg", "mine.py", "__init__.py"}
