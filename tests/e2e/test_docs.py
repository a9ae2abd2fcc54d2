"""The commands of the README and the guides, run as typed and in their order, against loopback servers."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from support import real, stand_ins, toy
from support.applications import write_python_base
from support.images import toy_base, write_layout
from support.libraries import driver
from support.registry import push_layout
from support.system import ROOT, run

TOPICS = "walk-through applications packages files users python r java compilers image deploying verifying windows"
GUIDES = ["README.md", *(f"docs/{name}.md" for name in TOPICS.split())]
REFERENCE = [f"docs/{name}.md" for name in ("commands", "errors", "formats", "network", "performance", "specs")]
# Lines that call cudalayer, or that prepare for such a call.
RUNNABLE = re.compile(r"(^|\$\()cudalayer |^(export|cd|uv (init|add|lock)|echo) ")


def commands_of(page):
    """Those in indented blocks, and those behind a prompt."""
    text = (ROOT / page).read_text()
    lines = re.findall(r"^(?:    |\$ )(\S.*)", text, re.M)
    return [line for line in lines if RUNNABLE.search(line)]


@pytest.fixture(scope="module")
def hub(registry, tmp_path_factory):
    """A mirror of Docker Hub with the bases that the docs name. Only the one that is verified is a whole system."""
    folder = tmp_path_factory.mktemp("bases")
    write_layout(folder / "plain", [toy_base()])
    write_python_base(folder / "python")
    for name in ("library/buildpack-deps:trixie", "library/eclipse-temurin:21-jre", "rocker/r-ver:4.4"):
        push_layout(folder / "plain", f"{registry.host}/hub/{name}")
    push_layout(folder / "python", f"{registry.host}/hub/library/python:3.12-slim")
    push_layout(real.base("python"), f"{registry.host}/hub/library/python:3.11-slim")
    return f"http://{registry.host}/hub/"


@pytest.fixture
def reader(tool, index, hub, registry, podman, cc, tmp_path):
    """Runs a script in a shell, in a project's folder, on a machine with an engine and a stand-in driver."""
    wheels = tmp_path / "wheels"
    for toolkit in ("12.6", "12.8", "12.9", "13.0"):
        stand_ins.write_toolkit(toolkit, wheels, tool.env["CUDALAYER_SPECS"])
    stand_ins.write_framework(wheels, "torch", "2.8.0")
    stand_ins.write_framework(wheels, "vllm", "1.0")
    toy.write_wheel(wheels, "faster-whisper", "1.0", {"faster_whisper.py": ""}, ["ctranslate2"])
    toy.write_wheel(wheels, "ctranslate2", "1.0", {"ctranslate2.py": ""})

    project = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = ["torch==2.8.0"]\n'
    tool.write("pyproject.toml", project)
    tool.write("requirements.txt", "torch==2.8.0\n")
    tool.write("cudalayer.toml", f'cuda = "12.8"\ncomponents = ["runtime"]\ntags = ["{registry.host}/ml/cuda:1"]\n')
    driver(cc)
    # Podman is the only engine on the path.
    programs = tmp_path / "bin"
    programs.mkdir()
    (programs / "cudalayer").symlink_to(Path(tool.binary).resolve())
    for name in ("uv", "podman", "conmon", "runc"):
        (programs / name).symlink_to(shutil.which(name))

    env = podman.env | {name: str(value) for name, value in tool.env.items()}
    env |= {"PATH": str(programs), "LD_LIBRARY_PATH": str(tmp_path), "CUDALAYER_REGISTRY_MIRROR": hub}
    env |= {"UV_DEFAULT_INDEX": index.simple, "UV_PYTHON": sys.executable}

    def follow(*commands):
        script = "\n".join(commands).replace("registry.example.com", registry.host)
        return run("/bin/bash", "-exo", "pipefail", "-c", script, cwd=tool.cwd, env=env)

    follow("uv lock", "cudalayer build . --push -t registry.example.com/ml/app:0 -t registry.example.com/ml/app:1")
    return follow


@pytest.mark.parametrize("page", GUIDES)
def test_a_guides_commands_run(reader, page):
    commands = commands_of(page)
    if page == "docs/walk-through.md":
        commands = ["cd ..", "/bin/mkdir empty", "cd empty", *commands]
    assert any("cudalayer " in command for command in commands)
    reader(*commands)


def test_every_page_is_a_guide_or_reference():
    assert {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")} == {*GUIDES, *REFERENCE} - {"README.md"}


@pytest.mark.parametrize("page", [*GUIDES, *REFERENCE, "ARCHITECTURE.md", "CHANGELOG.md"])
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", (ROOT / page).read_text()):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
