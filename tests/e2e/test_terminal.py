"""What a person types and reads. After a deliberate change, CUDALAYER_TEST_UPDATE=1 writes the snapshots again."""

import os
import pty
import re

import pytest
from support import real
from support.system import ROOT

SNAPSHOTS = ROOT / "tests/e2e/snapshots"


def assert_snapshot(name, text):
    if os.environ.get("CUDALAYER_TEST_UPDATE"):
        (SNAPSHOTS / f"{name}.txt").write_text(text)
    assert text == (SNAPSHOTS / f"{name}.txt").read_text()


def commands(tool):
    return re.findall(r"^\.SS (\w+)", tool("manual"), re.M)


def test_the_help(tool):
    assert_snapshot("help", "\n".join(tool(*words, "--help") for words in ([], ["build"], ["install"], ["verify"])))


@pytest.mark.parametrize("width", [60, 80])
def test_every_help_fits_the_terminal_but_for_its_examples(tool, width):
    for command in commands(tool):
        lines = tool(command, "--help", env={"COLUMNS": width}).splitlines()
        assert [line for line in lines if len(line) > (80 if line.startswith("  cudalayer ") else width)] == []


def test_the_tables(real_tool):
    real.fetch("12.8", "runtime,nvrtc")
    text = ""
    for command in (
        "list",
        "list 11.8",
        "plan 12.8 -c runtime,cudnn --base scratch",
        "build 12.8 -c runtime --base scratch -o old.tar -q",
        "build 12.8 -c runtime,nvrtc --base scratch -o new.tar -q",
        "inspect new.tar",
        "diff old.tar new.tar",
    ):
        text += f"$ cudalayer {command}\n{real_tool(*command.split(), env={'CUDA_PLATFORM': 'linux/amd64'})}\n"
    assert_snapshot("tables", text)


@pytest.mark.parametrize("typed", ["cuda12.8", "cu128", "CUDA-12.8", "12.8.1"])
def test_a_toolkit_by_the_names_that_people_know(tool, typed):
    assert tool("plan", typed, "-c", "runtime") == tool("plan", "12.8", "-c", "runtime")
    assert tool("list", typed) == tool("list", "12.8")


def test_version_is_a_command_too(tool):
    assert tool("version") == tool("--version")


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        ("plan 12.8 cudnn", "components are named with -c, as in `-c cudnn`"),
        ("cache", "choose from info, prune, as in `cudalayer cache info`"),
        ("plan 12.1 -c cudnn@9.2", "the nearest versions are 9.1.0.70, 9.2.0.82"),
        ("build 12.8 --compnents a", "did you mean '--components'?"),
        ("build 12.8 --frobnicate", "`cudalayer build --help` lists the options"),
    ],
)
def test_a_near_miss_gets_the_way_to_type_it(tool, words, hint):
    assert f"hint: {hint}" in tool.refuses(*words.split())


def test_a_hint_holds_the_users_own_path(tool):
    tool("install", "12.1", "-c", "runtime", "--prefix", "my cuda")
    assert "`cudalayer env --prefix 'my cuda'`" in tool.said


def test_one_bar_for_the_whole_stands_above_the_layers(real_tool):
    real.fetch("12.8", "nvrtc,nvjitlink")
    screen, terminal = pty.openpty()
    process = real_tool.start("build", "12.8", "-c", "nvrtc,nvjitlink", "--compression=zstd", stderr=terminal)
    os.close(terminal)
    drawn = b""
    while b"transferred" not in drawn:
        drawn += os.read(screen, 65536)
    process.communicate()
    assert re.search(r"in all .* of [\d.]+ MB.*\n.*(nvrtc|nvjitlink)", drawn.decode())
