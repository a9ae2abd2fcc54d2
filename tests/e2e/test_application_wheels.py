"""How a wheel is chosen and installed, and what is said of those that cannot be."""

import random
import re
import shlex
import sys
import tarfile

import installer
import pytest
from installer.destinations import SchemeDictionaryDestination
from installer.sources import WheelFile
from packaging import tags, utils
from support import toy
from support.applications import (
    SITE,
    assert_records_are_right,
    installed_files,
    write_package,
    write_project,
    write_python_base,
)
from support.images import Layout
from support.projects import uv
from support.system import respellings, run

pytestmark = pytest.mark.usefixtures("frameworks")
SEEDS = [*range(4), *(pytest.param(seed, marks=pytest.mark.full) for seed in range(4, 100))]


@pytest.fixture
def build(tool, tmp_path):
    """The words of a build that writes ../out."""
    return ("build", "--base", write_python_base(tmp_path / "base"), "-o", "../out")


def unpacked(tool, *words):
    tool(*words)
    return Layout(tool.cwd / "../out").unpack(tool.cwd.parent / "root")


def write_random_package(dice, folder, number):
    name = f"pack{number}"
    places = ["", "DATA/purelib/", "DATA/platlib/", "DATA/headers/", "DATA/data/share/", "INFO/"]
    parts = ["a", "b c", "é", "x,y", "long" * 30, "bin", "n.py", "lib.so.1", ".hidden"]
    files = {}
    for count in range(dice.randint(1, 25)):
        path = "/".join([name, *dice.choices(parts, k=dice.randint(0, 3))])
        files[f"{dice.choice(places)}{path}/f{count}"] = dice.randbytes(dice.choice([0, 1, 511, 512, 70_001]))
    executable = set(dice.sample(sorted(files), len(files) // 3))
    for count, start in enumerate(["#!python\n", "#!pythonw -x\r\n", "#!/bin/sh\n", "\x7fELF", ""]):
        files[f"DATA/scripts/{name}-{count}"] = start + "x" * dice.randint(0, 5000)
        executable.add(f"DATA/scripts/{name}-{count}")
    points = (
        f"[console_scripts]\n{name}-run = {name}.cli:App.main [x]\n[gui_scripts]\n{name}-gui={name}:f\n[more]\nz=y:x\n"
    )
    files["INFO/entry_points.txt"] = dice.choice([points, points.replace("\n", "\r\n")])
    return write_package(folder, name, files, executable=executable, stem=dice.choice([None, f"Pack{number}-1.0"]))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_wheels_install_as_with_pypas_installer(tool, build, tmp_path, seed):
    dice, venv = random.Random(seed), tmp_path / "venv"
    for number in range(20):
        site = venv / SITE.removeprefix("venv/")
        places = {"purelib": site, "platlib": site, "scripts": venv / "bin", "data": venv}
        places["headers"] = venv / f"include/site/python3.11/pack{number}"
        with WheelFile.open(write_random_package(dice, tmp_path / "wheels", number)) as wheel:
            # It looks for the .data folder under the file's name alone.
            wheel.distribution = wheel.dist_info_dir.split("-")[0]
            paths = {kind: str(path) for kind, path in places.items()}
            installer.install(wheel, SchemeDictionaryDestination(paths, "/venv/bin/python", "posix"), {})
    tool.write("r.txt", "".join(f"pack{number}==1.0\n" for number in range(20)))
    root = unpacked(tool, *build, "--install", "r.txt")
    ours = {name: file for name, file in installed_files(root / "venv").items() if not name.startswith("bin/pip")}
    assert ours == installed_files(venv)
    assert_records_are_right(root / SITE)
    assert (root / "venv/bin/pack0-1").read_bytes() == (venv / "bin/pack0-1").read_bytes()


@pytest.mark.parametrize("seed", range(3))
def test_the_file_is_the_one_that_packaging_ranks_first(tool, build, seed):
    platforms = [f"manylinux_2_{minor}_x86_64" for minor in range(36, 4, -1)] + ["linux_x86_64"]
    ranked = [*tags.cpython_tags((3, 11), ["cp311"], platforms), *tags.compatible_tags((3, 11), "cp311", platforms)]
    pythons = [
        "cp311-cp311",
        "cp312-cp312",
        "cp311-abi3",
        "cp39-abi3",
        "cp311-none",
        "py3-none",
        "py2.py3-none",
        "py38-none",
    ]
    systems = [
        "manylinux_2_17_x86_64",
        "manylinux_2_28_x86_64",
        "manylinux_2_39_x86_64",
        "musllinux_1_2_x86_64",
        "linux_x86_64",
    ]
    offers = [f"{python}-{system}" for python in pythons for system in systems]
    dice, text, expected = random.Random(seed), 'lock-version = "1.0"\n', []
    for number in range(60):
        files = [f"p{number}-1-{tag}.whl" for tag in [*dice.sample(offers, 4), "py3-none-any"]]
        expected.append(next(file for tag in ranked for file in files if tag in utils.parse_wheel_filename(file)[3]))
        wheels = ", ".join(f'{{ name = "{file}", size = 1, hashes.sha256 = "{number:064}" }}' for file in files)
        text += f'[[packages]]\nname = "p{number}"\nversion = "1"\nwheels = [{wheels}]\n'
    tool.write("pylock.toml", text)
    chosen = [package["file"] for package in tool.json("plan", *build[1:], "--install", "pylock.toml")[0]["packages"]]
    assert sorted(name.replace("py2.", "") for name in chosen) == sorted(name.replace("py2.", "") for name in expected)


def test_of_two_wheels_with_one_path_the_later_wins(tool, build, tmp_path):
    names = [f"cv{number}" for number in range(20)]
    for name in names:
        write_package(tmp_path / "wheels", name, {"cv2/core.py": name, "cv2/same.py": "x"})
    tool.write("r.txt", "".join(f"{name}==1.0\n" for name in names))
    root = unpacked(tool, *build, "--install", "r.txt")
    warnings = re.findall(r"(\w+) and (\w+) both install \S+core.py, and those of \2 are kept; --skip \1", tool.said)
    assert len(warnings) == 19
    assert {(root / SITE / "cv2/core.py").read_text()} == set(names) - {loser for loser, _ in warnings}
    for layer in Layout(tool.cwd / "../out").layers:
        with tarfile.open(Layout(tool.cwd / "../out").path(layer)) as tar:
            assert len(tar.getnames()) == len(set(tar.getnames()))
    tool(*build, "--install", "r.txt", "--skip", "cv1*,cv2,cv3,cv4,cv5,cv6,cv7,cv8,cv9")
    assert "warning" not in tool.said


def test_one_error_names_every_wheel_that_cannot_be_installed(tool, build, registry, repo, tmp_path):
    faults = {
        "../../x": "escapes",
        "/etc/x": "absolute",
        "a/.wh.b": "whiteout",
        "DATA/scripts/python": "would replace the venv's Python",
        "DATA/data/pyvenv.cfg": "would replace the venv's own",
        "DATA/other/x": "no place in a venv",
        "INFO/entry_points.txt": "is not MODULE:FUNCTION",
        "INFO/WHEEL": "Wheel-Version",
    }
    for number, name in enumerate(faults):
        write_package(tmp_path / "wheels", f"bad{number}", {name: "[console_scripts]\na = os; import x:y\n"})
    tool.write("r.txt", "".join(f"bad{number}==1.0\n" for number in range(len(faults))))
    said = tool.fails(*build, "--install", "r.txt", "--push", "-t", f"{registry.host}/{repo}:1")
    assert [
        cause for number, cause in enumerate(faults.values()) if not re.search(f"bad{number}-.*{cause}", said)
    ] == []
    assert not (tool.cwd / "../out/index.json").exists()
    assert not list(registry.storage.glob(f"**/{repo}/_manifests"))


@pytest.mark.parametrize("place", ["index", "folder"])
def test_one_error_names_every_wrong_hash(tool, index, build, tmp_path, place):
    names = [f"lib{number}" for number in range(6)]
    for name in names:
        write_package(tmp_path / "wheels", name, {f"{name}.py": "a"})
    write_project(tool, names)
    uv(tool, index, "lock")
    for name in names[1:]:
        write_package(tmp_path / "wheels", name, {f"{name}.py": "b"})
    said = tool.fails(*build, ".", *["--find-links", tmp_path / "wheels"] * (place == "folder"))
    assert re.findall(r"^  (lib\d)-.*hash is wrong", said, re.M) == names[1:]


def test_a_requirements_files_hash_binds_a_local_wheel(tool, build, tmp_path):
    tool.write("r.txt", f"helper==1.0 --hash=sha256:{'1' * 64}\n")
    assert "wrong hash" in tool.fails(*build, "--install", "r.txt", "--find-links", tmp_path / "wheels", "--offline")


def write_source(folder, name):
    """A project whose own build backend hands over a wheel that lies beside it."""
    wheel = write_package(folder, name, {f"{name}.py": ""})
    backend = f"def build_wheel(to, *_, **__):\n    __import__('shutil').copy('{wheel.name}', to)\n"
    backend += f"    return '{wheel.name}'\n"
    (folder / "backend.py").write_text(backend)
    system = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    (folder / "pyproject.toml").write_text(f'[project]\nname = "{name}"\nversion = "1.0"\n{system}')


def test_the_command_for_sources_works_as_typed(tool, index, build, tmp_path):
    for name in ("near", "cloned", "packed"):
        write_source(tmp_path / name, name)
    for words in ("init -q", "add .", "-c user.name=a -c user.email=a@a.test commit -qm a"):
        run("git", *words.split(), cwd=tmp_path / "cloned")
    run("tar", "-czf", tmp_path / "packed-1.0.tar.gz", "-C", tmp_path, "packed")
    sources = f'near.path = "../near"\ncloned.git = "file://{tmp_path}/cloned"\npacked.path = "../packed-1.0.tar.gz"\n'
    write_project(tool, ["near", "cloned", "packed", "helper"], f"[tool.uv.sources]\n{sources}")
    uv(tool, index, "lock")

    said = tool.refuses(*build, ".")
    assert re.findall(r"^  (\w+) 1.0", said, re.M) == ["cloned", "near", "packed"]
    env = {"PATH": tool.env["PATH"], "PIP_CONFIG_FILE": "/dev/null", "PIP_NO_INDEX": "1", "HOME": str(tool.home)}
    run(sys.executable, "-m", *shlex.split(re.search("`(pip .*?)`", said)[1]), cwd=tool.cwd, env=env)
    tool("lock", ".", *build[1:3], "--find-links", "wheels")
    root = unpacked(tool, *build, ".", "--find-links", "wheels")
    assert (root / SITE / "cloned.py").exists()
    assert not (root / "app/wheels").exists()

    write_package(tool.cwd / "wheels", "near", {"near.py": "other"})
    assert "hash is wrong" in tool.fails(
        "build", "--lock", "cudalayer.lock", "--find-links=wheels", "--cache-dir=../new"
    )


def test_a_compiled_project_and_a_wheel_for_another_platform_are_named(tool, index, build, tmp_path):
    write_package(tmp_path / "wheels", "newer", {}, tag="py3-none-manylinux_2_39_x86_64")
    write_project(tool, ["newer"], "[[tool.setuptools.ext-modules]]\nname = 'fast'\nsources = ['fast.c']\n")
    uv(tool, index, "lock")
    said = tool.refuses(*build, ".")
    assert "my-app 1.0 has sources that must be built" in said
    assert "newer 1.0 has no wheel that fits" in said


def test_a_stale_lock_is_refused_with_every_culprit(tool, index, build):
    write_project(tool, ["blaze==1.0", "flex"])
    uv(tool, index, "lock")
    tool("lock", ".", *build[1:3])
    write_project(tool, ["blaze>=2", "flex[cuda12]", "audio", "absent; os_name == 'nt'"])
    for words in ((*build, "."), ("build", "--lock", "cudalayer.lock")):
        said = tool.refuses(*words)
        assert re.findall(r"my-app requires ([^ ,]+)", said) == ["absent", "audio", "blaze>=2", "flex[cuda12]"]
        assert "`uv lock` mends it" in said
    write_project(tool, ["blaze==2.0"])
    uv(tool, index, "lock")
    assert "uv.lock has changed" in tool.refuses("build", "--lock", "cudalayer.lock")


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (
            "helper\nblaze>=1\n./folder",
            ["helper is not pinned", "blaze is not pinned", "r.txt:3 names a path that is not"],
        ),
        ("vision==1.0\nflex[cuda12]==1.0", ["vision requires blaze==1.0", "flex requires flex-plugin"]),
        ("helper==1.0\nhelper==2.0", ["helper is pinned twice"]),
    ],
)
def test_requirements_that_are_no_whole_lock_are_refused(tool, build, lines, expected):
    tool.write("r.txt", lines)
    said = tool.refuses(*build, "--install", "r.txt")
    assert [text for text in [*expected, "uv pip compile --generate-hashes r.txt"] if text not in said] == []


def test_a_base_without_the_right_python_is_refused(tool, index, build):
    tool.write("pyproject.toml", toy.PROJECT)
    assert "`uv lock` writes one" in tool.refuses(*build, ".")
    uv(tool, index, "lock")
    assert "has no python3 on its PATH" in tool.refuses("build", ".", "--base", "minimal")
    for name in ("pyproject.toml", "uv.lock"):
        tool.write(name, (tool.cwd / name).read_text().replace(">=3.11", ">=3.13"))
    assert "choose a base such as python:3.13-slim" in tool.refuses(*build, ".")


@pytest.mark.parametrize("name", ["pyproject.toml", "uv.lock"])
def test_a_project_reads_the_same_however_it_was_saved(tool, index, build, name):
    write_project(tool, ["blaze==1.0"])
    uv(tool, index, "lock")
    expected = tool.json("plan", ".", *build[1:3])[0]["packages"]
    for content in respellings((tool.cwd / name).read_text()):
        tool.write(name, content)
        assert tool.json("plan", ".", *build[1:3])[0]["packages"] == expected
