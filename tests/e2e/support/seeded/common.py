"""What the seeded tests of uv and of Poetry share: made-up libraries, TOML, and asking cudalayer."""

import contextlib
import copy
import json
import platform
import random
import re
import sys
import sysconfig
from importlib.metadata import distributions
from pathlib import Path

from packaging.utils import canonicalize_name

from ..applications import write_package, write_python_base
from ..servers import Index

PYTHON = platform.python_version()
NEXT_PATCH = f"3.11.{sys.version_info.micro + 1}"
# Each marker of a pair is the other's opposite. The first holds here.
OPPOSITES = [
    (f"python_full_version < '{NEXT_PATCH}'", f"python_full_version >= '{NEXT_PATCH}'"),
    (f"python_full_version >= '{PYTHON}'", f"python_full_version < '{PYTHON}'"),
    (f"python_full_version <= '{PYTHON}'", f"python_full_version > '{PYTHON}'"),
    (f"python_full_version == '{PYTHON}'", f"python_full_version != '{PYTHON}'"),
    ("python_version < '3.12'", "python_version >= '3.12'"),
    ("sys_platform == 'linux'", "sys_platform != 'linux'"),
]
MARKERS = [
    *(marker for pair in OPPOSITES for marker in pair),
    "platform_machine == 'aarch64'",
    "platform_system == 'Linux' and platform_machine == 'x86_64'",
    f"sys_platform == 'win32' or python_full_version >= '{PYTHON}'",
    f"sys_platform == 'linux' and python_full_version >= '{NEXT_PATCH}'",
]
LIBRARIES = [f"lib-{letter}" for letter in "abcdefghijkl"]
REFUSED, STALE, FRESH = "refused", "stale", "fresh"


def toml_key(key):
    return key if re.fullmatch(r"[\w-]+", key) else json.dumps(key, ensure_ascii=False)


def toml_value(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{toml_key(key)} = {toml_value(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def toml_text(table, depth, path=()):
    """Tables down to `depth` get a header, and deeper ones are inline."""
    headed = {key: value for key, value in table.items() if isinstance(value, dict) and len(path) < depth}
    text = "".join(f"{toml_key(key)} = {toml_value(value)}\n" for key, value in table.items() if key not in headed)
    if path and (text or not headed):
        text = f"[{'.'.join(map(toml_key, path))}]\n{text}"
    return text + "".join(toml_text(value, depth, (*path, key)) for key, value in headed.items())


def with_comments(text):
    return "# Edited.\r\n" + "".join(f"  {line}  # why\r\n\r\n" for line in text.splitlines())


def with_keys_reversed(value):
    if isinstance(value, dict):
        return {key: with_keys_reversed(value[key]) for key in reversed(value)}
    return [with_keys_reversed(item) for item in value] if isinstance(value, list) else value


def table(document, *keys):
    """The table at those keys, which is made if it is missing."""
    for key in keys:
        document = document.setdefault(key, {})
    return document


def write_wheel(folder, name, version, requires=()):
    extras = sorted({extra for need in requires for extra in re.findall(r"extra == '(\w+)'", need)})
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    metadata += "".join(f"Provides-Extra: {extra}\n" for extra in extras)
    metadata += "".join(f"Requires-Dist: {need}\n" for need in requires)
    return write_package(folder, name, {f"{name.replace('-', '_')}.py": "", "INFO/METADATA": metadata}, version)


def draw_requirements(dice, names, least, most):
    """Version 2.0 satisfies each of them."""
    return [
        name
        + dice.choice(["", "", "[more]"])
        + dice.choice(["", "", ">=1.0", ">=1.0,<3", "!=1.5"])
        + dice.choice(["", f"; {dice.choice(MARKERS)}"])
        for name in dice.sample(names, min(len(names), dice.randint(least, most)))
    ]


def write_libraries(dice, folder):
    """Two versions of each library. Each needs some earlier ones, and has the extra `more`."""
    for number, name in enumerate(LIBRARIES):
        write_wheel(folder, f"{name}-more", "1.0")
        for version in ("1.0", "2.0"):
            more = dice.choice(["extra == 'more'", f"({dice.choice(MARKERS)}) and extra == 'more'"])
            needs = draw_requirements(dice, LIBRARIES[:number], 0, 1)
            write_wheel(folder, name, version, [*needs, f"{name}-more; {more}"])


def write_versions(folder, name, versions=("1.0", "2.0")):
    """Each version needs a wheel of its own, so a wrong choice shows twice."""
    for version in versions:
        part = f"{name}-part-{version.replace('.', '').replace('+', '-')}"
        write_wheel(folder, part, "1.0")
        write_wheel(folder, name, version, [part])


def site_packages(venv):
    return Path(sysconfig.get_path("purelib", "venv", {"base": venv}))


def installed(venv):
    """The wheels as NAME==VERSION, and the names of the projects that came from folders."""
    wheels, projects = set(), set()
    for found in distributions(path=[str(site_packages(venv))]):
        if "dir_info" in json.loads(found.read_text("direct_url.json") or "{}"):
            projects.add(canonicalize_name(found.name))
        else:
            wheels.add(f"{canonicalize_name(found.name)}=={found.version}")
    assert len({wheel.partition("==")[0] for wheel in wheels}) == len(wheels), f"two versions of one: {sorted(wheels)}"
    return wheels, projects


class Planner:
    """Asks `cudalayer plan`, on a base that has the oracle's Python."""

    def __init__(self, tool, env):
        self.tool, self.env = tool, env
        self.base = write_python_base(tool.cwd.parent / "base")

    def run(self, folder, words):
        options = ["--json", "--base", self.base, "--python", PYTHON]
        process = self.tool.start("plan", folder, *options, *words, env=self.env)
        self.out, self.said = process.communicate(timeout=120)
        return process.returncode

    def selection(self, folder, words, members=True):
        """A set of NAME==VERSION and `member NAME`, else REFUSED, else what went wrong."""
        status = self.run(folder, words)
        if status == 2 and not re.search("is out of date|unknown option", self.said):
            return REFUSED
        if status != 0:
            return f"status {status}"
        (plan,) = json.loads(self.out)
        found = [f"{canonicalize_name(package['name'])}=={package['version']}" for package in plan["packages"]]
        found += [f"member {name}" for name in plan.get("members", []) if members]
        return set(found) if len(set(found)) == len(found) else f"duplicates in {sorted(found)}"

    def verdict(self, folder, words):
        """STALE, FRESH, or what went wrong."""
        status = self.run(folder, words)
        if status == 2 and "is out of date" in self.said:
            return STALE
        return FRESH if status == 0 else f"status {status}"


def describe_mismatch(case, oracle, expected, oracle_said, ours, we_said):
    if isinstance(expected, set) and isinstance(ours, set):
        both = f"\n  both: {' '.join(sorted(expected & ours))}"
        return f"{case}\n  only {oracle}: {sorted(expected - ours)}\n  only cudalayer: {sorted(ours - expected)}{both}"

    def answer(found, said):
        return " ".join(sorted(found)) if isinstance(found, set) else f"{found} ({' '.join(said.split())[-300:]})"

    return f"{case}\n  {oracle}: {answer(expected, oracle_said)}\n  cudalayer: {answer(ours, we_said)}"


def changed_lines(before, after):
    """The lines that only one of two sets of files has, by path."""
    lines = []
    for path in sorted(before.keys() | after.keys()):
        old, new = (files.get(path, "").splitlines() for files in (before, after))
        lines += [f"\n    {path}: - {line}" for line in old if line not in new]
        lines += [f"\n    {path}: + {line}" for line in new if line not in old]
    return "".join(lines[:6])


class DoesNotApply(Exception):
    """The project has nothing of the kind that an edit changes."""


def pick(dice, candidates):
    candidates = list(candidates)
    if not candidates:
        raise DoesNotApply
    return dice.choice(candidates)


class Edits(dict):
    """Functions that change a project, by name."""

    def add(self, function):
        self[function.__name__] = function
        return function

    def applied(self, project, seed, step):
        """The name and result of every `step`th edit that applies. That many seeds in a row try them all."""
        for name, change in list(self.items())[seed % step :: step]:
            edited = copy.deepcopy(project)
            with contextlib.suppress(DoesNotApply):
                change(edited, random.Random(f"{seed} {name}"))
                if edited.files() != project.files():
                    yield name, edited


class Indexes(contextlib.ExitStack):
    """The default index, a company's, two that are like PyTorch's, and a mirror of them all."""

    def __init__(self, folder):
        super().__init__()
        self.folders = {name: folder / name for name in ("main", "company", "cpu", "cu128")}
        self.servers = {name: self.enter_context(Index(path)) for name, path in self.folders.items()}
        self.servers["mirror"] = self.enter_context(Index(*self.folders.values()))
        self.servers["cpu"].html = self.servers["cu128"].html = True
        self.urls = {name: server.simple for name, server in self.servers.items()}
        # The mirror refuses to be a proxy, so that a request for PyPI fails without leaving the machine.
        self.env = {"HTTPS_PROXY": self.servers["mirror"].url}


def witness(name):
    """A wheel that only this project needs. A project with `package = false` leaves no other trace in a venv."""
    return f"witness-{canonicalize_name(name)}"


def write_wheels(dice, folders, projects=()):
    main = folders["main"]
    write_libraries(dice, main)
    for name in ("forked", "pinned", "direct", "local", "unused", *(f"rival-{number}" for number in range(4))):
        write_versions(main, name)
    for name in projects:
        write_wheel(main, witness(name), "1.0")
    for name in ("blaze", "flux", "spark"):
        write_versions(main, name, ["1.0"])
        for build in ("cpu", "cu128"):
            write_wheel(main, f"{name}-for-{build}", "1.0")
            write_wheel(folders[build], name, f"1.0+{build}", [f"{name}-for-{build}"])
    write_wheel(main, "vision", "1.0", ["blaze"])
    write_wheel(main, "private", "1.0")
    write_wheel(folders["company"], "private", "1.0+company")
