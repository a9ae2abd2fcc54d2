"""Made-up Python projects, and the real uv to lock them."""

import itertools
import random
import re
import subprocess
import sys

from packaging.markers import Marker

from . import toy
from .system import run

MARKERS = [
    "",
    "",
    "; sys_platform == 'linux'",
    "; sys_platform == 'win32'",
    "; python_version >= '3.12'",
    "; python_version < '3.12'",
    "; python_full_version < '3.11.3'",
    "; python_full_version >= '3.12.4'",
    "; platform_machine == 'aarch64'",
]
NVIDIA = [project for project, *_ in toy.COMPONENTS.values()]


def uv_env(tool, index):
    return {"PATH": tool.env["PATH"], "HOME": str(tool.home), "UV_DEFAULT_INDEX": index.simple} | {
        "UV_PYTHON": sys.executable
    }


def uv(tool, index, *words, folder="."):
    return run("uv", *words, cwd=tool.cwd / folder, env=uv_env(tool, index))


def write_seeded_project(seed, folder, wheels):
    """A project with markers, extras that name one another, conflicts, groups and a workspace member."""
    dice = random.Random(seed)

    def some(names, most):
        return [name + dice.choice(MARKERS) for name in dice.sample(names, dice.randint(0, min(most, len(names))))]

    names = []
    for number in range(8):
        more = [f"{name}; extra == 'more'" for name in dice.sample(NVIDIA, 1)]
        toy.write_wheel(wheels, f"lib{number}", "1.0", {f"lib{number}.py": ""}, some(names + NVIDIA, 2) + more)
        names += [f"lib{number}", f"lib{number}[more]"]

    defaults = dice.choice(["", "default-groups = []", 'default-groups = ["tools"]', 'default-groups = "all"'])
    (folder / "member").mkdir(parents=True)
    (folder / "member/pyproject.toml").write_text(
        f'[project]\nname = "member"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = {some(names, 2)}\n'
    )
    (folder / "pyproject.toml").write_text(
        f"""[project]
        name = "my-app"
        version = "1"
        requires-python = ">=3.11"
        dependencies = {some(names, 3)}
        [project.optional-dependencies]
        old = {["blaze==1.0", *some(names, 1)]}
        new = {["blaze==2.0", *some(names, 1)]}
        more = {["member", *some(names, 2)]}
        [dependency-groups]
        dev = {some(names, 2)}
        tools = {some([*names, "my-app[more]"], 2)}
        [tool.uv]
        {defaults}
        conflicts = [[{{ extra = "old" }}, {{ extra = "new" }}]]
        workspace.members = ["member"]
        sources.member.workspace = true
        """
    )


def choices(extras, groups):
    """Every subset of them, as options."""
    options = [f"--extra={name}" for name in extras] + [f"--group={name}" for name in groups]
    return [list(chosen) for size in range(len(options) + 1) for chosen in itertools.combinations(options, size)]


def exported(folder, words, python, machine, env):
    """The version of each package that `uv export` gives for that platform; None where uv refuses the choice."""
    command = ["uv", "export", "--frozen", "--offline", "--no-hashes", "--no-header", "--no-annotate", *words]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
    if "conflict" in done.stderr:
        return None
    assert done.returncode == 0, done.stderr
    target = {"python_version": python.rpartition(".")[0], "python_full_version": python, "platform_machine": machine}
    lines = (re.fullmatch(r"([\w.-]+)==(\S+)(?: ; (.*))?", line) for line in done.stdout.splitlines())
    return {line[1]: line[2] for line in lines if line and (not line[3] or Marker(line[3]).evaluate(target))}
