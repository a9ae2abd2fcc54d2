"""Seeded uv workspaces, and what the real uv says of them."""

import random
import re
import shutil
import subprocess
import sys

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from .common import (
    FRESH,
    LIBRARIES,
    MARKERS,
    OPPOSITES,
    REFUSED,
    STALE,
    draw_requirements,
    installed,
    table,
    toml_text,
    with_comments,
    witness,
    write_wheels,
)

ROOT, CORE, SHIM = ".", "packages/core", "vendor/shim"
MEMBERS = {CORE: "core", "packages/web": "Web.API", "packages/jobs": "batch_jobs", "packages/cli": "cli"}
LOCAL_WHEEL = "vendor/local-{}-py3-none-any.whl"
UV_BUILD = {"requires": ["uv_build"], "build-backend": "uv_build"}
EVERY_PLATFORM = ["sys_platform == 'linux'", "sys_platform == 'darwin'", "sys_platform == 'win32'"]


def new_project(name):
    return {"project": {"name": name, "version": "1.0", "requires-python": ">=3.11", "dependencies": [witness(name)]}}


def without_empty_tables(document):
    """Looking up a setting makes its table, and that must not count as an edit."""
    items = ((key, without_empty_tables(item) if isinstance(item, dict) else item) for key, item in document.items())
    return {key: item for key, item in items if item != {}}


class Workspace:
    """Each folder's pyproject.toml, as a dict."""

    def __init__(self, urls):
        self.urls = urls
        self.documents = {}
        self.depth, self.commented = 3, False
        self.clashes = []  # choices of a folder and selectors that a conflict forbids

    def files(self):
        files = {}
        for folder, document in self.documents.items():
            text = toml_text(without_empty_tables(document), self.depth)
            files[f"{folder}/pyproject.toml"] = with_comments(text) if self.commented else text
            if "build-system" in document:
                files[f"{folder}/src/{self.name(folder).replace('-', '_')}/__init__.py"] = ""
        return files

    def name(self, folder):
        return canonicalize_name(self.documents[folder]["project"]["name"])

    def projects(self):
        return [folder for folder, document in self.documents.items() if "project" in document]

    def members(self):
        return [folder for folder in self.projects() if not folder.startswith("vendor/")]

    def project(self, folder):
        return self.documents[folder]["project"]

    def extras(self, folder):
        return self.documents[folder].get("project", {}).get("optional-dependencies", {})

    def groups(self, folder):
        return self.documents[folder].get("dependency-groups", {})

    def settings(self, folder=ROOT):
        return table(self.documents[folder], "tool", "uv")

    def sources(self, folder):
        return table(self.settings(folder), "sources")

    def add(self, folder, kind, name, *requirements):
        """Adds them to an extra or a group."""
        keys = ("project", "optional-dependencies") if kind == "extra" else ("dependency-groups",)
        table(self.documents[folder], *keys).setdefault(name, []).extend(requirements)

    def needs(self, name):
        """Whether a requirement anywhere names that package."""
        return any(canonicalize_name(found.name) == name for _, _, found in self.requirements())

    def lists(self):
        """Every list of requirements."""
        for folder, document in self.documents.items():
            if "project" in document:
                yield self.project(folder)["dependencies"]
            yield from self.extras(folder).values()
            yield from self.groups(folder).values()
            if "dev-dependencies" in self.settings(folder):
                yield self.settings(folder)["dev-dependencies"]

    def requirements(self):
        """Each requirement, after its list and its position there."""
        for listed in self.lists():
            yield from ((listed, at, Requirement(text)) for at, text in enumerate(listed) if isinstance(text, str))


class Generator:
    """Draws a workspace. Not every draw can be locked."""

    def __init__(self, seed, dice, urls):
        self.dice, self.workspace = dice, Workspace(urls)
        self.leaves = []  # the two members that conflict as packages, which nothing needs
        self.has_root_project = seed % 3 != 1
        self.names_default_index = seed % 4 != 3
        kinds = [self.cpu_or_gpu, self.two_groups, self.extra_and_group, self.two_packages, self.two_members]
        self.conflict_kinds = [kinds[at % 5] for at in (2 * seed, 2 * seed + 1 + seed // 5 % 4)]
        # uv seldom finds a solution if a conflict between packages is declared after another.
        self.conflict_kinds.sort(key=lambda kind: kind != self.two_packages)

    def chance(self, share):
        return self.dice.random() < share

    def libraries(self, least=1, most=2):
        return draw_requirements(self.dice, LIBRARIES, least, most)

    def draw(self):
        workspace = self.workspace
        folders = list(MEMBERS)[: self.dice.randint(3 if self.two_packages in self.conflict_kinds else 2, 4)]
        self.leaves = folders[-2:] if self.two_packages in self.conflict_kinds else []
        workspace.documents[ROOT] = {}
        for folder in folders:
            self.add_project(folder, MEMBERS[folder])
        if self.has_root_project:
            self.add_project(ROOT, "My.App")
        elif self.chance(0.8):
            self.add_groups(ROOT)
        workspace.settings()["workspace"] = {"members": self.dice.choice([["packages/*"], folders])}
        self.link_members([*folders, ROOT] if self.has_root_project else folders)
        self.add_indexes()
        self.add_other_sources()
        for add_conflict in self.conflict_kinds:
            add_conflict()
        self.add_rules()
        for folder in workspace.documents:
            if workspace.groups(folder) and folder not in (CORE, SHIM):
                self.choose_default_groups(folder)
        return workspace

    def add_project(self, folder, name):
        workspace = self.workspace
        document = workspace.documents[folder] = new_project(name)
        document["project"]["dependencies"] += self.libraries(0, 2)
        if self.chance(0.5):
            document["build-system"] = dict(UV_BUILD)
        elif folder != ROOT or self.chance(0.5):
            # Without this, uv builds a member that another needs with setuptools.
            workspace.settings(folder)["package"] = False
        workspace.add(folder, "extra", "fast", *self.libraries())
        if self.chance(0.6):
            workspace.add(folder, "extra", "Web_UI", *self.libraries())
            marker = self.dice.choice(["", f"; {self.dice.choice(MARKERS)}"])
            workspace.add(folder, "extra", "all", f"{name}[fast,web-ui]{marker}")
        if self.chance(0.3):
            workspace.add(folder, "extra", "empty")
        if self.chance(0.8):
            self.add_groups(folder)

    def add_groups(self, folder):
        workspace = self.workspace
        workspace.add(folder, "group", "lint", *self.libraries())
        if self.chance(0.7):
            workspace.add(folder, "group", "dev", *self.libraries())
        if self.chance(0.4):
            workspace.settings(folder)["dev-dependencies"] = self.libraries()
        if self.chance(0.7):
            included = self.dice.choice(list(workspace.groups(folder)))
            workspace.add(folder, "group", "Unit_Tests", {"include-group": included}, *self.libraries(0, 1))
        if folder in workspace.members() and self.chance(0.3):
            workspace.add(folder, "group", "docs", f"{workspace.name(folder)}[fast]")

    def choose_default_groups(self, folder):
        groups = list(self.workspace.groups(folder))
        chosen = self.dice.choice([None, [], "all", groups[:1], self.dice.sample(groups, min(2, len(groups)))])
        if chosen is not None:
            self.workspace.settings(folder)["default-groups"] = chosen

    def use_member(self, folder, other):
        """Declares the source, in the folder or for all in the root, and returns the other's name."""
        name = self.workspace.name(other)
        self.workspace.sources(self.dice.choice([folder, ROOT]))[name] = {"workspace": True}
        return name

    def link_members(self, folders):
        workspace = self.workspace
        for at, folder in enumerate(folders):
            for other in folders[:at]:
                if other in self.leaves or (other != CORE and self.chance(0.3)):
                    continue
                need = self.use_member(folder, other) + self.dice.choice(["", "", "[fast]"])
                need += self.dice.choice(["", "", f"; {self.dice.choice(MARKERS)}"])
                place = self.dice.choice(["main", "main", "main", "extra", "group"])
                if place == "main":
                    workspace.project(folder)["dependencies"].append(need)
                else:
                    workspace.add(folder, place, "fast" if place == "extra" else "lint", need)
        if not self.has_root_project and workspace.groups(ROOT) and self.chance(0.5):
            workspace.add(ROOT, "group", "lint", self.use_member(ROOT, CORE) + "[fast]")

    def require(self, *requirements):
        """Gives them to any member, and returns its folder."""
        folder = self.dice.choice(self.workspace.members())
        self.workspace.project(folder)["dependencies"] += requirements
        return folder

    def add_indexes(self):
        workspace, urls = self.workspace, self.workspace.urls
        indexes = [{"name": name, "url": urls[name], "explicit": True} for name in ("cpu", "cu128")]
        if self.chance(0.6):
            indexes.append({"name": "company", "url": urls["company"]})
            self.require("private")
        if self.names_default_index:
            indexes.append({"name": "main", "url": urls["main"], "default": True})
        workspace.settings()["index"] = indexes
        markers = self.dice.sample(self.dice.choice(OPPOSITES), 2)
        by_marker = [{"index": "cpu", "marker": markers[0]}, {"index": "cu128", "marker": markers[1]}]
        source = self.dice.choice([by_marker, by_marker, by_marker[:1], {"index": "cu128"}])
        workspace.sources(self.dice.choice([self.require("spark"), ROOT]))["spark"] = source
        markers = self.dice.sample(self.dice.choice(OPPOSITES[:4]), 2)
        self.require(f"forked==1.0; {markers[0]}", f"forked==2.0; {markers[1]}")

    def add_other_sources(self):
        workspace = self.workspace
        if self.chance(0.7):
            url = workspace.urls["main"].replace("/simple", "/files/direct-1.0-py3-none-any.whl")
            if self.chance(0.5):
                self.require(f"direct @ {url}")
            else:
                workspace.sources(self.require("direct"))["direct"] = {"url": url}
        if self.chance(0.5):
            folder = self.require("local")
            workspace.sources(folder)["local"] = {"path": path_from(folder, LOCAL_WHEEL.format("1.0"))}
        if self.chance(0.7):
            folder = self.require(self.dice.choice(["shim", "shim[fast]"]))
            self.add_project(SHIM, "shim")
            editable = {"editable": True} if "build-system" in workspace.documents[SHIM] and self.chance(0.6) else {}
            workspace.sources(folder)["shim"] = {"path": path_from(folder, SHIM)} | editable
            workspace.settings()["workspace"]["exclude"] = ["vendor/*"]

    def add_rules(self):
        self.require("pinned>=1.0")
        rules = {
            "override-dependencies": [f"{self.dice.choice(LIBRARIES)}==1.0", "unused>=1.0"],
            "constraint-dependencies": [f"pinned<2; {self.dice.choice(MARKERS)}", "unused<3"],
            "exclude-dependencies": [self.dice.choice(LIBRARIES), "unused"],
            "build-constraint-dependencies": ["setuptools>=60", "wheel<1"],
            "environments": EVERY_PLATFORM[: self.dice.randint(1, 3)],
        }
        self.workspace.settings().update({key: value for key, value in rules.items() if self.chance(0.5)})

    def declare_conflict(self, folder, *sides):
        """Between extras or groups of one member. The member declares it, or the root does."""
        workspace = self.workspace
        declarer = self.dice.choice([folder, ROOT])
        package = {} if declarer == folder else {"package": workspace.name(folder)}
        workspace.settings(declarer).setdefault("conflicts", []).append([package | {kind: n} for kind, n in sides])
        workspace.clashes.append((folder, [f"--{kind}={name}" for kind, name in sides]))

    def cpu_or_gpu(self):
        workspace = self.workspace
        for extra in ("cpu", "gpu"):
            workspace.add(CORE, "extra", extra, "blaze")
        workspace.sources(CORE)["blaze"] = [{"index": "cpu", "extra": "cpu"}, {"index": "cu128", "extra": "gpu"}]
        self.declare_conflict(CORE, ("extra", "cpu"), ("extra", "gpu"))
        others = [folder for folder in workspace.members() if folder != CORE]
        for folder in self.dice.sample(others, min(len(others), self.dice.choice([1, 1, 2]))):
            for extra in ("cpu", "gpu"):
                workspace.add(folder, "extra", extra, f"{self.use_member(folder, CORE)}[{extra}]")
            self.declare_conflict(folder, ("extra", "cpu"), ("extra", "gpu"))
            if self.chance(0.4):
                workspace.add(folder, self.dice.choice(["extra", "group"]), "train", f"{workspace.name(folder)}[gpu]")
        if self.chance(0.6):
            self.require("vision")

    def two_groups(self):
        workspace = self.workspace
        folder = self.dice.choice(workspace.members())
        workspace.add(folder, "group", "old", "rival-0==1.0", "flux")
        workspace.add(folder, "group", "new", "rival-0==2.0", "flux", *self.libraries(0, 1))
        workspace.sources(folder)["flux"] = [{"index": "cpu", "group": "old"}, {"index": "cu128", "group": "new"}]
        self.declare_conflict(folder, ("group", "old"), ("group", "new"))
        if self.chance(0.5):
            workspace.add(folder, "group", "nightly", {"include-group": "new"})
            workspace.clashes.append((folder, ["--group=old", "--group=nightly"]))
        if self.chance(0.5):
            self.require("rival-0")

    def extra_and_group(self):
        workspace = self.workspace
        folder = self.dice.choice(workspace.members())
        workspace.add(folder, "extra", "legacy", "rival-1==1.0", *self.libraries(0, 1))
        workspace.add(folder, "group", "edge", "rival-1==2.0")
        self.declare_conflict(folder, ("extra", "legacy"), ("group", "edge"))
        if self.chance(0.5):
            self.require("rival-1")

    def two_packages(self):
        workspace = self.workspace
        for folder, version in zip(self.leaves, ("1.0", "2.0"), strict=True):
            workspace.project(folder)["dependencies"].append(f"rival-2=={version}")
        names = [workspace.name(folder) for folder in self.leaves]
        workspace.settings().setdefault("conflicts", []).append([{"package": name} for name in names])
        workspace.clashes.append((ROOT, [f"--package={name}" for name in names]))

    def two_members(self):
        workspace = self.workspace
        folders = self.dice.sample(workspace.members(), 2)
        sides = [{"package": workspace.name(folder), "extra": f"v{at}"} for at, folder in enumerate(folders, 1)]
        for at, folder in enumerate(folders, 1):
            workspace.add(folder, "extra", f"v{at}", f"rival-3=={at}.0")
        workspace.settings().setdefault("conflicts", []).append(sides)
        workspace.clashes.append((ROOT, [f"--{key}={value}" for side in sides for key, value in side.items()]))


def path_from(folder, path):
    return path if folder == ROOT else f"../../{path}"


def selections(workspace, dice, count):
    """Pairs of a folder and selectors: each folder plain, each conflict and its sides, and then any."""
    members = workspace.members()
    folders = list(dict.fromkeys([ROOT, *members]))
    chosen = [(folder, []) for folder in folders]
    for folder, words in workspace.clashes:
        half = len(words) // 2
        chosen += [(folder, words), (folder, words[:half]), (folder, words[half:])]
    chosen += [(ROOT, [dice.choice(["--extra=missing", "--group=missing", "--no-group=missing", "--package=missing"])])]
    while len(chosen) < count:
        folder = dice.choice(folders)
        packages = dice.sample(members, dice.choice([0, 0, 0, 1, 1, 2]))
        # Now and then the names are another project's.
        owners = folders if dice.random() < 0.15 else packages or [folder]
        owners = owners if owners != [ROOT] or ROOT in members else folders
        extras = [name for owner in owners for name in workspace.extras(owner)]
        groups = [name for owner in owners for name in workspace.groups(owner)] + ["dev"]
        words = [f"--package={dice.choice([workspace.name(p), workspace.project(p)['name']])}" for p in packages]
        if dice.random() < 0.15:
            words.append("--all-extras")
        else:
            words += [f"--extra={name}" for name in dice.sample(extras, min(len(extras), dice.randint(0, 2)))]
        words += [f"--group={name}" for name in dice.sample(groups, min(len(groups), dice.choice([0, 0, 1, 1, 2])))]
        words += [f"--no-group={dice.choice(groups)}"] * (dice.random() < 0.25) + ["--no-dev"] * (dice.random() < 0.1)
        if (choice := (folder, list(dict.fromkeys(words)))) not in chosen:
            chosen.append(choice)
    return chosen


class Uv:
    """The real uv, on a seeded workspace that it has locked in the tool's folder."""

    REFUSALS = "incompatible with the (declared )?conflicts|is not defined in|does not have a member|conflicting extras"
    # After some edits uv cannot lock again, or misses a folder that the lock names, and says only that.
    REJECTIONS = "needs to be updated|No solution found|conflicting indexes|Distribution not found at"

    def __init__(self, tool, indexes, seed):
        self.root, self.venv, self.main = tool.cwd, tool.home / "venv", indexes.folders["main"]
        self.dice = random.Random(seed)
        write_wheels(self.dice, indexes.folders, ["my-app", "shim", "newcomer", *MEMBERS.values()])
        indexes.servers["cu128"].hashes = seed % 2 == 1
        for _ in range(60):
            generator = Generator(seed, self.dice, indexes.urls)
            self.shared_env = indexes.env
            if not generator.names_default_index:
                self.shared_env = indexes.env | {"UV_DEFAULT_INDEX": indexes.urls["main"]}
            self.env = self.shared_env | {"PATH": tool.env["PATH"], "HOME": str(tool.home)}
            self.env |= {"UV_PYTHON": sys.executable, "UV_PROJECT_ENVIRONMENT": str(self.venv)}
            self.workspace = generator.draw()
            (self.root / "uv.lock").unlink(missing_ok=True)
            self.write(self.workspace)
            if self.run(ROOT, "lock") == 0:
                assert self.verdict() == FRESH, f"seed {seed}: uv rejects its own lock"
                return
            assert "No solution found" in self.said, f"seed {seed}: {self.said}"
        raise AssertionError(f"seed {seed} gave no workspace that uv locks: {self.said}")

    def write(self, workspace):
        for folder in ("packages", "vendor", "src"):
            shutil.rmtree(self.root / folder, ignore_errors=True)
        for name, text in workspace.files().items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(text.encode())
        (self.root / "vendor").mkdir(exist_ok=True)
        for wheel in self.main.glob("local-*.whl"):
            shutil.copy2(wheel, self.root / "vendor")

    def run(self, folder, *words):
        options = {"capture_output": True, "text": True, "timeout": 120}
        done = subprocess.run(["uv", *words], cwd=self.root / folder, env=self.env, check=False, **options)
        self.said = re.sub(r"(?m)^warning: .*\n", "", done.stderr)
        return done.returncode

    def selection(self, folder, words):
        """What `uv sync` leaves in the venv, as Planner.selection gives it."""
        no_dev = [] if {"--group=dev", "--no-dev"} & set(words) else ["--no-dev"]
        if self.run(folder, "sync", "--locked", *no_dev, *words) != 0:
            assert re.search(self.REFUSALS, self.said), f"uv sync {words} in {folder}: {self.said}"
            return REFUSED
        wheels, projects = installed(self.venv)
        names = map(self.workspace.name, self.workspace.projects())
        projects |= {name for name in names if f"{witness(name)}==1.0" in wheels}
        return wheels | {f"member {name}" for name in projects}

    def verdict(self):
        if self.run(ROOT, "lock", "--check") == 0:
            return FRESH
        assert re.search(self.REJECTIONS, self.said), self.said
        return STALE
