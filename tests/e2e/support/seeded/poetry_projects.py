"""Seeded Poetry projects, and what the real Poetry says of them."""

import random
import re
import shutil
import subprocess
import sys

from packaging.requirements import Requirement

from .. import real
from ..system import run
from .common import (
    FRESH,
    LIBRARIES,
    NEXT_PATCH,
    OPPOSITES,
    PYTHON,
    REFUSED,
    STALE,
    draw_requirements,
    installed,
    site_packages,
    table,
    toml_text,
    with_comments,
    write_wheels,
)

OLD_POETRY, NEW_POETRY = "1.8.5", "2.5.4"
# Poetry's own keys for a condition. Each of a pair is the other's opposite.
OPPOSITE_KEYS = [
    ({"python": f"<{NEXT_PATCH}"}, {"python": f">={NEXT_PATCH}"}),
    ({"python": f">={PYTHON}"}, {"python": f"<{PYTHON}"}),
    ({"python": "~3.11"}, {"python": "^3.12"}),
]


class Project:
    """A pyproject.toml, as a dict."""

    def __init__(self, urls):
        self.urls = urls
        self.document = {}
        self.depth, self.commented = 5, False
        self.extras, self.groups = [], []  # their names

    def files(self):
        text = toml_text(self.document, self.depth)
        return {"pyproject.toml": with_comments(text) if self.commented else text, "my_app/__init__.py": ""}

    def settings(self, *keys):
        return table(self.document, "tool", "poetry", *keys)

    def is_standard(self):
        """Whether its dependencies are under [project]."""
        return "dependencies" in self.document.get("project", {})

    def metadata(self):
        return self.document["project"] if self.is_standard() else self.settings()


def poetry_entry(text, **more):
    """A requirement's name, and its value in one of Poetry's tables."""
    requirement = Requirement(text)
    entry = {"version": str(requirement.specifier) or "*"}
    if requirement.extras:
        entry["extras"] = sorted(requirement.extras)
    if requirement.marker:
        entry["markers"] = text.partition("; ")[2]
    entry |= more
    return requirement.name, entry if len(entry) > 1 else entry["version"]


class Generator:
    """Of three seeds, one is for Poetry 1.8, one for Poetry 2 with [project], and one for Poetry 2 without."""

    def __init__(self, seed, dice, urls):
        self.seed, self.dice, self.project = seed, dice, Project(urls)
        self.version = NEW_POETRY if seed % 3 else OLD_POETRY
        self.standard = seed % 3 == 1

    def chance(self, share):
        return self.dice.random() < share

    def draw(self):
        # The main dependencies and the extras get different libraries, and the groups get any.
        libraries = self.dice.sample(LIBRARIES, 6)
        main = draw_requirements(self.dice, libraries[:3], 2, 3)
        shared, first, second = draw_requirements(self.dice, libraries[3:], 3, 3)
        extras = {"fast": [shared, first], "Web_UI": [shared, second, "pinned==1.0"]}
        self.project.extras = ["fast", "web-ui"]
        # The content hash is of JSON that escapes what is not ASCII.
        main.append("direct==1.0; os_name != 'naïve'")
        self.add_sources()
        if self.standard:
            self.add_standard_dependencies(main, extras)
        else:
            self.add_poetry_dependencies(main, extras)
        if self.chance(0.3):
            self.project.settings()["package-mode"] = False
        self.add_groups()
        return self.project

    def add_sources(self):
        priorities = {"main": "primary", "cpu": "explicit", "cu128": "explicit"}
        priorities["company"] = self.dice.choice(["supplemental", "explicit"])
        self.project.settings()["source"] = [
            {"name": name, "url": self.project.urls[name], "priority": priority}
            for name, priority in priorities.items()
        ]

    def opposites(self, pairs):
        return self.dice.sample(self.dice.choice(pairs), 2)

    def add_standard_dependencies(self, main, extras):
        project = self.project
        main += [f"forked=={at}.0; {marker}" for at, marker in enumerate(self.opposites(OPPOSITES), 1)]
        project.document["project"] = {
            "name": "My.App",
            "version": "1.0",
            "requires-python": self.dice.choice([">=3.11", ">=3.11,<4.0"]),
            "dependencies": [*main, "spark", "private"],
            "optional-dependencies": extras,
        }
        by_marker = zip(("cpu", "cu128"), self.opposites(OPPOSITES), strict=True)
        project.settings("dependencies")["spark"] = [{"source": name, "markers": marker} for name, marker in by_marker]
        project.settings("dependencies")["private"] = {"source": "company"}
        if self.seed % 2:
            extras |= {"cpu": ["blaze"], "gpu": ["blaze"]}
            project.settings("dependencies")["blaze"] = self.cpu_or_gpu()

    def cpu_or_gpu(self, **more):
        """Poetry 2's way to write two extras that exclude each other."""
        self.project.extras += ["cpu", "gpu"]
        return [
            {"source": "cpu", "markers": "extra == 'cpu' and extra != 'gpu'"} | more,
            {"source": "cu128", "markers": "extra == 'gpu' and extra != 'cpu'"} | more,
        ]

    def add_poetry_dependencies(self, main, extras):
        project = self.project
        project.settings().update(name="My.App", version="1.0", description="", authors=[])
        dependencies = project.settings("dependencies")
        dependencies["python"] = self.dice.choice(["^3.11", ">=3.11,<3.14"])
        dependencies.update(map(poetry_entry, main))
        conditions = self.opposites(OPPOSITE_KEYS)
        dependencies["forked"] = [{"version": f"^{at}.0"} | keys for at, keys in enumerate(conditions, 1)]
        by_marker = zip(("cpu", "cu128"), self.opposites(OPPOSITES), strict=True)
        dependencies["spark"] = [{"version": "*", "source": name, "markers": marker} for name, marker in by_marker]
        dependencies["private"] = {"version": "*", "source": "company"}
        dependencies["local"] = {"version": "~1.0", "platform": self.dice.choice(["linux", "darwin"])}
        for extra, requirements in extras.items():
            dependencies.update(poetry_entry(text, optional=True) for text in requirements)
            project.settings("extras")[extra] = [Requirement(text).name for text in requirements]
        dependencies["rival-3"] = {"version": "*", "optional": True}  # which no extra names
        if self.version == NEW_POETRY and self.seed % 2:
            dependencies["blaze"] = self.cpu_or_gpu(version="*", optional=True)
            project.settings("extras").update(cpu=["blaze"], gpu=["blaze"])
        else:
            dependencies["blaze"] = {"version": "*", "source": "cu128", "optional": True}
            dependencies["vision"] = {"version": "*", "optional": True}
            project.settings("extras")["gpu"] = ["blaze", "vision"]
            project.extras.append("gpu")
        if self.version == OLD_POETRY and self.seed % 2:
            # Poetry 1.8 ignores this table, and Poetry 2 would hash it.
            project.document["project"] = {"name": "My.App", "requires-python": ">=3.11"}

    def add_groups(self):
        project = self.project
        project.groups = ["dev", "lint", "docs"]
        groups = {name: draw_requirements(self.dice, LIBRARIES, 1, 3) for name in project.groups}
        # An extra has this too. If the group allowed another version, Poetry 2 would install both.
        groups["lint"].append("pinned<2")
        groups["docs"] += [f"rival-0=={at}.0; {marker}" for at, marker in enumerate(self.opposites(OPPOSITES), 1)]
        project.settings("group", "docs")["optional"] = True
        if self.standard and self.chance(0.6):
            groups["dev"].append({"include-group": "lint"})
            project.document["dependency-groups"] = groups
            return
        for name, requirements in groups.items():
            old_table = name == "dev" and not self.standard and self.chance(0.4)
            entries = (
                project.settings("dev-dependencies") if old_table else project.settings("group", name, "dependencies")
            )
            for package, entry in map(poetry_entry, requirements):
                entries[package] = [entries[package], entry] if package in entries else entry
        if self.version == NEW_POETRY and self.chance(0.5):
            project.settings("group", "docs")["include-groups"] = ["lint"]


def selections(project, dice, count):
    """Lists of selectors: none, an extra, a group, all extras, and then any."""
    chosen = [[], [f"--extra={dice.choice(project.extras)}"], [f"--group={dice.choice(project.groups)}"]]
    chosen += [["--all-extras", "--group=docs", "--group=dev", "--no-group=docs"]]
    while len(chosen) < count:
        words = [f"--extra={name}" for name in dice.sample(project.extras, dice.randint(0, 2))]
        words += [f"--group={name}" for name in dice.sample(project.groups, dice.randint(0, 2))]
        if len(chosen) == 8:
            words.append(dice.choice(["--extra=missing", "--group=missing"]))
        if dice.random() < 0.2:
            words.append(f"--no-group={dice.choice(project.groups)}")
        if dice.random() < 0.1 and "--group=dev" not in words:
            words.append("--no-dev")
        if words not in chosen:
            chosen.append(words)
    return chosen


class Poetry:
    """The real Poetry, on a seeded project that it has locked in the tool's folder."""

    def __init__(self, tool, indexes, seed):
        self.root, self.venv = tool.cwd, tool.home / "venv"
        self.dice = random.Random(seed)
        write_wheels(self.dice, indexes.folders)
        for server in indexes.servers.values():
            server.html = True
        indexes.servers["cu128"].hashes = seed % 2 == 1
        generator = Generator(seed, self.dice, indexes.urls)
        self.version, self.project = generator.version, generator.draw()
        self.program = real.poetry(self.version)
        run(sys.executable, "-m", "venv", "--without-pip", self.venv)
        self.env = indexes.env | {"PATH": f"{self.venv}/bin:{tool.env['PATH']}", "HOME": str(tool.home)}
        self.env |= {"VIRTUAL_ENV": str(self.venv), "POETRY_KEYRING_ENABLED": "false"}
        self.write(self.project)
        assert self.run("lock") == 0, f"seed {seed}: {self.said}"

    def write(self, project):
        for name, text in project.files().items():
            (self.root / name).parent.mkdir(exist_ok=True)
            (self.root / name).write_bytes(text.encode())

    def run(self, *words):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "timeout": 300}
        done = subprocess.run([self.program, "-n", *words], cwd=self.root, env=self.env, check=False, **options)
        self.said = done.stdout
        return done.returncode

    def selection(self, words):
        """The wheels that `poetry install` puts into an empty venv, as Planner.selection gives them."""

        def values(option):
            return [word.partition("=")[2] for word in words if word.startswith(option + "=")]

        groups = [name for name in values("--group") if name not in values("--no-group")]
        extras = ["--all-extras"] if "--all-extras" in words else [f"--extras={name}" for name in values("--extra")]
        shutil.rmtree(site_packages(self.venv))
        site_packages(self.venv).mkdir()
        if self.run("install", "--no-root", "--only", ",".join(["main", *groups]), *extras) != 0:
            assert re.search(r"is not specified|Group\(s\) not found", self.said), f"{words}: {self.said}"
            return REFUSED
        return installed(self.venv)[0]

    def verdict(self):
        if self.run("check", "--lock") == 0:
            return FRESH
        assert "changed significantly" in self.said, self.said
        return STALE
