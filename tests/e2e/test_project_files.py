"""Which files of a project go into its image, and what is said of the others."""

import os
import random
import re
import subprocess
import threading
import time

import pytest
from support.applications import SITE, write_package, write_project
from support.files import LFS_POINTER
from support.images import Layout
from support.projects import uv
from support.system import respellings, wait_for

GENERATED = ["env/pyvenv.cfg", "env/bin/x", ".ruff_cache/x", "src/__pycache__/a.pyc", "target/CACHEDIR.TAG", "target/x"]
GENERATED += [".cache/model.bin", "dist/a-1-py3-none-any.whl"]


def test_caches_and_our_outputs_stay_out(tool, app):
    app.write([*GENERATED, ".hg/hgrc"])
    app.write({"data.tar": "the user's own"})
    os.mkfifo(tool.cwd / "pipe")
    words = (".", *app.base, "--cache-dir", "kept")
    digests = {tool.digest(*words, *output) for output in ([], ["-o", "layout"], ["-o", "a.tar"])}
    tool("lock", *words, "-o", "other.lock")
    assert digests == {tool.digest(*words, "-o", "layout")}
    assert set(app.build("--cache-dir", "kept")) == {"data.tar"}


def test_build_names_a_cache_that_git_does_not_ignore(tool, app):
    app.write({".gitignore": ".venv\n", "models/hub/CACHEDIR.TAG": "", "src/__pycache__/a.pyc": "", ".venv/a": ""})
    app.build()
    assert "note: left out of the project (caches, venvs and build outputs): models/hub/\n" in tool.said


def test_a_tracked_file_goes_in_whatever_it_is_named(app):
    names = {*GENERATED, ".environments/prod.yaml", ".env.example", ".tiktoken_cache/abc"}
    app.write(names)
    app.commit()
    app.write([".cache/untracked.bin"])
    assert app.files() == names


def test_an_untracked_wheel_goes_in_unless_it_serves_as_a_package(tool, app):
    for folder, name in (("links", "spare"), ("near", "needed"), ("bundled", "data")):
        write_package(tool.cwd / folder, name, {f"{name}.py": ""})
    tool.write("r.txt", "-f near\nneeded==1.0\n")
    assert app.files("--install=r.txt", "--find-links=links") == {"r.txt", "bundled/data-1.0-py3-none-any.whl"}


def test_build_names_what_is_untracked_and_what_is_tracked_and_left_out(tool, app):
    app.write(["docs/a.md", "gone.py", "main.py"])
    app.write({".gitignore": "*.pt\n", ".dockerignore": "docs\nscratch\n"})
    app.commit()
    app.write(["new/notes.txt", "model.pt", "scratch/a"])
    (tool.cwd / "gone.py").unlink()
    assert "new/notes.txt" in app.build()
    assert [line for line in tool.said.splitlines() if line.startswith("note")] == [
        "note: these go in, though git does not track them: new/notes.txt",
        "note: left out of the project (named in .dockerignore): docs/",
        "note: left out of the project (deleted, or outside a sparse checkout): gone.py",
    ]


def test_plan_gives_the_reason_for_all_that_stays_out(tool, app):
    app.write({".gitignore": "*.pt\nruns/\n", ".dockerignore": "docs\n", "docs/a.md": "", "gone.py": ""})
    app.commit()
    app.write(["model.pt", "runs/1/log", ".venv/bin/python", "id_rsa"])
    (tool.cwd / "gone.py").unlink()
    (tool.cwd / "uploads").mkdir()
    assert app.left_out() == {
        ".git/": "version-control",
        ".venv/": "generated",
        "docs/": "dockerignore",
        "gone.py": "absent",
        "id_rsa": "credential",
        "model.pt": "git-ignored",
        "runs/": "git-ignored",
        "uploads/": "empty",
    }
    assert "  left out (ignored by git):\n    model.pt, runs/\n" in tool("plan", ".", *app.base)


def test_plan_sums_up_folders_and_lists_every_file_only_when_verbose(tool, app):
    app.commit()
    app.write({f"src/pkg/m{number}.py": "0123456789" for number in range(300)})
    text = tool("plan", ".", *app.base)
    assert "  src/ (300 files, 3 kB), pyproject.toml, uv.lock\n" in text
    assert "not tracked by git:\n    300 in src/pkg/\n" in text
    assert "m299.py" not in text
    assert "src/pkg/m299.py" in tool("plan", ".", *app.base, "-v")


def test_plan_shows_the_command_user_variables_and_skips_that_the_image_gets(tool, index, app, frameworks):
    write_project(tool, ["helper"])
    uv(tool, index, "lock")
    words = ("--skip=help*", "--user=65532", "--env=PATH=/opt/bin:$PATH", "--env=HF_TOKEN=sesame")
    plan = app.plan(*words)
    app.build(*words)
    assert plan["env"] == Layout(app.out).env | {"HF_TOKEN": "***"}
    assert [plan[key] for key in ("command", "user", "workdir", "skipped")] == [["serve"], "65532", "/app", ["helper"]]
    text = tool("plan", ".", *app.base, *words)
    assert "skipped packages (1)\n  helper\nthe container\n  command    serve\n  user       65532\n" in text
    assert "HF_TOKEN=***\n" in text


@pytest.mark.parametrize("is_checkout", [True, False])
def test_a_line_with_the_exact_path_brings_a_file_or_a_folder_back(app, is_checkout):
    app.write({".gitignore": "*.pt\nweights/\nruns/\n"})
    if is_checkout:
        app.commit()
    back = ["model.pt", "weights/a/b.pt", "runs/1/best.ckpt", ".cache/needed", "tests/server.key"]
    app.write([*back, "other.pt", "weights/.env", "weights/__pycache__/a", "runs/1/last.ckpt", ".cache/other"])
    app.write({".dockerignore": "!model.pt\n!/weights/\n!runs/1/best.ckpt\n!.cache/needed\n!tests/server.key\n"})
    assert app.files() == {".gitignore", ".dockerignore", *back}


def test_a_list_of_what_may_go_in_brings_back_nothing_that_git_ignores_and_says_so(tool, app):
    app.write(
        {".gitignore": "local.py\n", ".dockerignore": "*\n!src\n!*.py\n!*.json\n!.git\n!old/*.py\n", "src/a.py": ""}
    )
    app.commit()
    app.write(["local.py", "old/local.py", "src/local.py", "src/.env", "kaggle.json"])
    assert set(app.build()) == {"src", "src/a.py"}
    assert "has their exact path): local.py, old/, src/local.py" in tool.said


@pytest.mark.parametrize("name", [".gitignore", ".dockerignore"])
def test_ignore_files_read_the_same_however_they_were_saved(app, name):
    app.write(["a.tmp", "data/x"])
    spellings = respellings("*.tmp\ndata\n")
    # To git, spaces before a pattern are part of it.
    for content in spellings if name == ".dockerignore" else spellings[:2] + spellings[3:]:
        app.write({name: content})
        assert app.files() == {name}


@pytest.mark.parametrize("name", [".gitignore", "sub/.gitignore", ".dockerignore"])
def test_an_ignore_file_that_leads_nowhere_is_an_error(app, name):
    app.link(name, "absent")
    assert f"{name}: No such file" in app.error()


def test_a_link_keeps_its_target_within_the_project(tool, app):
    app.write(["src/a.py"])
    links = {"src/near": "a.py", "absolute": tool.cwd / "src/a.py", "folder": "src", "twice": "folder/near", "top": "."}
    for name, target in links.items():
        app.link(name, target)
    expected = {"src/near": "a.py", "absolute": "src/a.py", "folder": "src", "twice": "src/a.py", "top": "."}
    assert app.build() == {"src": None, "src/a.py": b""} | expected


def test_one_error_names_all_that_is_not_really_there(app):
    app.write({".gitignore": "data/\n", "w.safetensors": LFS_POINTER, "data/a": "", "../outside": "", ".env": ""})
    app.write({"unlocked.bin": "/annex/objects/SHA256E-s1--a.bin\n"})
    links = {"far": "../outside", "ignored": "data/a", "gone": "absent", "loop": "loop", "settings": ".env"}
    for name, target in (links | {"annexed": ".git/annex/objects/a"}).items():
        app.link(name, target)
    app.commit()
    *lines, hint = app.error().partition("error: ")[2].splitlines()[1:]
    assert {line.split()[0] for line in lines} == {*links, "annexed", "w.safetensors", "unlocked.bin"}
    assert all(way in hint for way in ("`git lfs pull`", "`git annex get .`", "--copy far:/app/far", ".dockerignore"))


def test_the_hint_for_a_link_works_as_typed(tool, app):
    app.write({"../shared/config.yaml": "a: 1"})
    app.link("conf", "../shared")
    copy = app.error().partition("pass --copy ")[2].split(". ")[0]
    assert app.build("--copy", copy) == {"conf": None, "conf/config.yaml": b"a: 1"}


def test_a_link_to_what_the_container_will_have_is_kept_by_the_hints_line(app):
    app.link("data", "/mnt/volume")
    app.link("output", "/dev/null")
    app.write({".dockerignore": "\n".join(re.findall(r"add the line (\S+)", app.error()))})
    assert app.build().items() >= {"data": "/mnt/volume", "output": "/dev/null"}.items()


def test_a_link_may_lead_to_what_a_copy_brings(app):
    app.write({".gitignore": "/weights\n", "weights/v2/w": "1"})
    app.link("current", "weights/v2")
    app.link("model", "/model/v2")
    built = app.build("--copy=weights:/app/weights", "--copy=weights:/model")
    assert (built["current"], built["model"]) == ("weights/v2", "/model/v2")


@pytest.mark.full
def test_real_git_lfs_fetches_by_the_hints_command(tool, app):
    app.git("lfs", "install", "--skip-repo")
    app.write({".gitattributes": "*.bin filter=lfs -text\n", "w.bin": "weights"})
    app.commit()
    app.git("clone", "-q", ".", "../clone", env={"GIT_LFS_SKIP_SMUDGE": "1"})
    command = tool.fails("build", "../clone", *app.base).split("`")[1]
    app.git(*command.split()[1:])
    tool.cwd = tool.cwd.parent / "clone"
    assert app.build()["w.bin"] == b"weights"


def test_the_file_that_a_build_prints_to_stays_out(tool, app):
    expected = tool.digest(".", *app.base, "-o", app.out)
    with (tool.cwd / "output").open("w") as log:
        words = ("build", ".", *app.base, "-v", "-o", app.out, "--cache-dir=../fresh")
        assert tool.start(*words, stdout=log, stderr=subprocess.STDOUT).wait() == 0
    assert expected in (tool.cwd / "output").read_text()


@pytest.mark.parametrize(("name", "line"), [("progress", b"step\n"), ("runs/events.out.tfevents.1", b"\0step")])
def test_a_log_that_grows_during_the_build_goes_in_as_it_was(tool, app, name, line):
    done = threading.Event()

    def keep_writing():
        with tool.write(name, line * 50_000).open("ab", buffering=0) as log:
            while not done.wait(0.0002):
                log.write(line)

    tool.write(name, line * 50_000)
    writer = threading.Thread(target=keep_writing)
    writer.start()
    try:
        built = app.build()[name]
    finally:
        done.set()
        writer.join()
    assert len(line) * 50_000 <= len(built) < (tool.cwd / name).stat().st_size
    assert (tool.cwd / name).read_bytes().startswith(built)


def test_a_project_past_the_limit_is_refused_at_once(tool, app):
    os.truncate(tool.write("huge.bin", ""), 3_000_000_000)
    assert "over the limit of 100000 files or 2.00 GB, at huge.bin" in app.error(status=2)


def test_each_name_that_an_image_cannot_hold_is_named_with_the_way_out(app):
    app.write([".wh.etc", "back\\slash", "Icon\r", os.fsdecode(b"caf\xe9")])
    said = app.error()
    assert all(word in said for word in ("whiteout", "back\\slash", "Icon\\x0d", "not UTF-8", "hint: rename"))
    app.write({".dockerignore": ".wh.etc\nback?slash\nIcon?\ncaf?\n"})
    assert app.files() == {".dockerignore"}


def test_an_edit_leaves_the_large_files_layer_alone(tool, app):
    tool.write("assets/model.bin", random.Random(1).randbytes(2_000_000))
    app.build()
    tool.write("src/my_app/more.py", "x = 1\n" * 50_000)
    layers = tool.json("build", ".", *app.base, "-o", app.out)[0]["layers"]
    moved = [layer for layer in layers if layer["transfer"]]
    assert [layer["name"] for layer in moved] == ["project", "config"]
    assert moved[0]["size"] < 20_000


def test_code_that_is_known_unchanged_is_packed_again_for_a_registry_that_lacks_it(tool, app, registry, repo):
    source = tool.write("large.py", random.Random(1).randbytes(6_000_000).hex())
    wait_for(lambda: time.time() > source.stat().st_ctime + 3.1)
    first = tool.digest(".", *app.base, "-o", app.out)
    assert tool.digest(".", *app.base, "--push", "-t", f"{registry.host}/{repo}:1") == first


@pytest.mark.parametrize(
    ("settings", "roots"),
    [
        ("[tool.hatch.build.targets.wheel]\npackages = ['python/my_app']", "/app/python"),
        ("[tool.setuptools.packages.find]\nwhere = ['lib', '.']", "/app /app/lib"),
        ("[tool.setuptools]\npackages = ['my_app']\npackage-dir = { '' = 'code' }", "/app/code"),
        ("[tool.uv.build-backend]\nmodule-root = ''", "/app"),
    ],
)
def test_a_backends_layout_is_followed(tool, index, app, settings, roots):
    write_project(tool, [], settings)
    uv(tool, index, "lock")
    assert app.build(below=SITE)["_editable_my_app.pth"].decode().split() == roots.split()
