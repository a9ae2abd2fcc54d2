"""Which files of a project go into its image, and --copy."""

import os
import random
import subprocess
import time

import pytest
from support.applications import SITE, write_project, write_python_base
from support.images import Layout
from support.projects import uv
from support.system import respellings, run, wait_for

OWN = {"pyproject.toml", "src/my_app/__init__.py", "uv.lock"}


@pytest.fixture
def base(tool, index, tmp_path):
    write_project(tool, [])
    uv(tool, index, "lock")
    return ("--base", write_python_base(tmp_path / "base", {"tmp": 0o1777, "lib": "usr/lib", "etc/hosts": b"old"}))


@pytest.fixture
def files(tool, base):
    return lambda folder=".": set(tool.json("plan", folder, *base)[0]["files"]) - OWN


def git(tool, *words):
    return run("git", *words, cwd=tool.cwd, env={"HOME": str(tool.home), "PATH": tool.env["PATH"]})


def test_secrets_caches_and_our_outputs_stay_out(tool, base, files, tmp_path):
    names = ".env .env.local src/.envrc .git/config .netrc .ssh/id env/pyvenv.cfg env/bin/x .ruff_cache/x"
    for name in (
        names + " src/my_app/__pycache__/a.pyc target/CACHEDIR.TAG target/x dist/a-1-py3-none-any.whl"
    ).split():
        tool.write(name, "s3cret")
    tool.write("../outside", "s3cret")
    tool.write("data.tar", "the user's own")
    for link, target in {"far": "../outside", "absolute": tmp_path / "outside", "near": tool.cwd / "uv.lock"}.items():
        (tool.cwd / link).symlink_to(target)
    os.mkfifo(tool.cwd / "pipe")

    cache = ("--cache-dir", "kept")
    digests = {tool.digest(".", *base, *cache, *words) for words in ([], ["-o", "layout"], ["-o", "a.tar"])}
    tool("lock", ".", *base, *cache, "-o", "other.lock")
    assert digests == {tool.digest(".", *base, *cache, "-o", "layout")}
    assert "are left out: absolute, far" in tool.said
    image = Layout(tool.cwd / "layout")
    members = image.members(image.layers[-1])
    assert {name[4:] for name in members if name.startswith("app/") and not members[name].isdir()} == OWN | {
        "data.tar",
        "near",
    }
    assert members["app/near"].linkname == "uv.lock"


@pytest.mark.parametrize("seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.full) for seed in range(6, 200))])
def test_what_git_ignores_stays_out(tool, files, seed):
    dice = random.Random(seed)
    folders, names = ["a", "b", "a b", "[x]"], ["f.log", "f.txt", "c", "#d", "e "]
    paths = {"/".join([*dice.choices(folders, k=dice.randint(0, 3)), dice.choice(names)]) for _ in range(80)}
    globs = ["a", "b", "a b", "\\[x]", "*.log", "f.*", "c", "\\#d", "e\\ ", "**", "?", "[a-b]"]

    def rules(count):
        lines = ["/".join(dice.choices(globs, k=dice.choice([1, 1, 2, 3]))) for _ in range(count)]
        return "".join(
            dice.choice(["", "", "!", "/", "!/"]) + line + dice.choice(["", "", "/", "  "]) + "\n" for line in lines
        )

    for path in paths:
        tool.write(path, "")
    git(tool, "init", "-q", f"--object-format={dice.choice(['sha1', 'sha256'])}")
    git(tool, "add", "-f", "--", *OWN, *(f":(literal){path}" for path in dice.sample(sorted(paths), 8)))
    git(tool, "update-index", f"--index-version={dice.choice([2, 4])}")
    for file in (".gitignore", "a/.gitignore", "[x]/.gitignore", ".git/info/exclude", tool.home / ".config/git/ignore"):
        tool.write(file, rules(3))
    assert files() == set(git(tool, "ls-files", "-zco", "--exclude-standard").split("\0")) - OWN - {""}


def test_a_project_below_a_repositorys_top_obeys_its_rules(tool, files):
    run("git", "init", "-q", tool.cwd.parent)
    tool.write("../.gitignore", "*.key\n/work/notes\n/kept\n")
    for name in ("a.key", "notes", "kept"):
        tool.write(name, "")
    assert files() == {"kept"}


@pytest.mark.parametrize("name", [".gitignore", ".dockerignore"])
def test_ignore_files_read_the_same_however_they_were_saved(tool, files, name):
    for path in ("a.key", "data/x"):
        tool.write(path, "")
    spellings = respellings("*.key\ndata\n")
    # To git, spaces before a pattern are part of it.
    for content in spellings if name == ".dockerignore" else spellings[:2] + spellings[3:]:
        tool.write(name, content)
        assert files() == {name}


def test_what_docker_leaves_out_stays_out(tool, files, docker):
    paths = "a.md sub/a.md keep.md docs/x docs/img/y docs/img/z deep/er/t.tmp build/o sub/build/o x.log sub/y.log"
    for path in paths.split():
        tool.write(path, "")
    tool.write(".dockerignore", "# notes\n*.md\n!keep.md\n/docs/\n!docs/img/y\n**/*.tmp\n./build\n*.log\n")
    built = subprocess.run(
        ["docker", "build", "-f-", "-o", "../context", "."],
        input=b"FROM scratch\nCOPY . /\n",
        cwd=tool.cwd,
        env=docker.env | {"DOCKER_BUILDKIT": "1"},
        capture_output=True,
        check=False,
    )
    assert built.returncode == 0, built.stderr
    context = tool.cwd / "../context"
    assert files() == {str(path.relative_to(context)) for path in context.rglob("*") if path.is_file()} - OWN


def test_a_project_past_the_limit_is_refused_at_once(tool, base):
    with tool.write("huge.bin", "").open("wb") as file:
        file.truncate(3_000_000_000)
    assert "over the limit of 100000 files or 2.00 GB, at huge.bin" in tool.refuses("build", ".", *base)


def test_a_name_like_a_whiteout_is_refused(tool, base):
    tool.write(".wh.etc", "")
    assert "whiteout" in tool.fails("build", ".", *base)


def test_an_edit_leaves_the_large_files_layer_alone(tool, base):
    tool.write("assets/model.bin", random.Random(1).randbytes(2_000_000))
    tool("build", ".", *base, "-o", "../out")
    tool.write("src/my_app/more.py", "x = 1\n" * 50_000)
    moved = [layer for layer in tool.json("build", ".", *base, "-o", "../out")[0]["layers"] if layer["transfer"]]
    assert [layer["name"] for layer in moved] == ["project", "config"]
    assert moved[0]["size"] < 20_000


@pytest.mark.parametrize(
    ("settings", "roots"),
    [
        ("[tool.hatch.build.targets.wheel]\npackages = ['python/my_app']", "/app/python"),
        ("[tool.setuptools.packages.find]\nwhere = ['lib', '.']", "/app /app/lib"),
        ("[tool.setuptools]\npackages = ['my_app']\npackage-dir = { '' = 'code' }", "/app/code"),
        ("[tool.uv.build-backend]\nmodule-root = ''", "/app"),
    ],
)
def test_a_backends_layout_is_followed(tool, base, tmp_path, settings, roots):
    write_project(tool, [], settings)
    tool("build", ".", *base, "-o", "../out")
    root = Layout(tool.cwd / "../out").unpack(tmp_path / "root")
    assert (root / SITE / "_editable_my_app.pth").read_text().split() == roots.split()


def test_copy_places_files_as_a_dockerfile_does(tool, base, tmp_path):
    tool.write("../tree/lib/libx.so", "x").chmod(0o700)
    tool.write("../tree/.env", "s3cret")
    tool.write("../one", "1")
    copies = ["../tree:/", "../one:/tmp", "../one:/new/", "../one:/etc/hosts", "../tree/.env:/opt/settings"]
    tool("build", "12.1", "-c", "runtime", *base, *(f"--copy={copy}" for copy in copies), "-o", "../out")
    image = Layout(tool.cwd / "../out")
    assert [{name: member.mode for name, member in image.members(layer).items()} for layer in image.layers[-5:]] == [
        {"usr": 0o755, "usr/lib": 0o755, "usr/lib/libx.so": 0o755},
        {"tmp": 0o1777, "tmp/one": 0o644},
        {"new": 0o755, "new/one": 0o644},
        {"etc": 0o755, "etc/hosts": 0o644},
        {"opt": 0o755, "opt/settings": 0o644},
    ]


@pytest.mark.parametrize(
    ("copy", "expected"),
    [("a", "is not SRC:DEST"), ("uv.lock:a", "not a plain absolute path"), ("absent:/a", "there is no such file")],
)
def test_a_bad_copy_is_refused(tool, base, copy, expected):
    assert expected in tool.refuses("build", ".", *base, "--copy", copy)


def test_a_large_copy_streams_and_a_change_shows_though_its_time_is_kept(tool, base):
    model = tool.write("../model", "")
    os.truncate(model, 300_000_000)
    words = ("build", ".", *base, "--copy", "../model:/model", "-t", "app", "-o", "../out")
    assert tool.cost(*words)[1] < 150
    os.truncate(model, 11_000_000)
    wait_for(lambda: time.time() > model.stat().st_ctime + 3.1)
    first, times = tool(*words), model.stat()
    with model.open("r+b") as file:
        file.write(b"x")
    os.utime(model, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert tool(*words) != first
