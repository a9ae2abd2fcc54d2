"""In a checkout, the real git is the oracle for which files go in."""

import os
import random
import shutil
import tempfile
from pathlib import Path

import pytest
from support.files import OWN, Project, write_files
from support.system import run
from support.tool import Tool

SEEDS = [*range(12), *(pytest.param(seed, marks=[pytest.mark.full, pytest.mark.soak]) for seed in range(12, 300))]
FOLDERS, NAMES = ["a", "b", "a b", "[x]", "é"], ["f.log", "f.txt", "c", "#d", "e ", "G.LOG", "ü.txt"]
GLOBS = ["a", "b", "a b", "\\[x]", "*.log", "f.*", "c", "\\#d", "e\\ ", "**", "?", "[a-b]", "é"]
NOBODY = {"user": 65534, "group": 65534}


def some_paths(dice, count):
    return sorted({"/".join([*dice.choices(FOLDERS, k=dice.randint(0, 3)), dice.choice(NAMES)]) for _ in range(count)})


def some_rules(dice):
    lines = ["/".join(dice.choices(GLOBS, k=dice.choice([1, 1, 2, 3]))) for _ in range(3)]
    starts, ends = ["", "", "!", "/", "!/"], ["", "", "/", "  "]
    return "".join(dice.choice(starts) + line + dice.choice(ends) + "\n" for line in lines)


def fill(app, dice, folder, count):
    """Writes files and nested rules, and returns the files."""
    paths = some_paths(dice, count)
    write_files(app.tool.cwd / folder, paths)
    write_files(app.tool.cwd / folder, {f"{each}.gitignore": some_rules(dice) for each in ("", "a/", "[x]/")})
    return paths


def track_some(app, dice, folder, paths):
    app.git("add", "-f", "--", *(f":(literal){path}" for path in dice.sample(paths, 6)), folder=folder)
    app.git("commit", "-qm", "some", folder=folder)


def exclude_some(app, dice, folder):
    exclude = app.git("rev-parse", "--path-format=absolute", "--git-path", "info/exclude", folder=folder)
    Path(exclude.strip()).write_text(some_rules(dice))


def what_git_would_commit(app, folder="."):
    """By adding all to the index, which shares no option with the way that cudalayer asks."""
    app.git("submodule", "foreach", "--recursive", "git add -A", folder=folder)
    app.git("add", "-A", folder=folder)
    return set(app.git("ls-files", "-z", "--recurse-submodules", folder=folder).split("\0")) - {"", *OWN}


def add_submodule(app, dice, folder, place, source, has_inner):
    (source / ".keep").parent.mkdir(parents=True)
    app.git("init", "-q", folder=source)
    track_some(app, dice, source, fill(app, dice, source, 20))
    if has_inner:
        add_submodule(app, dice, source, "b/inner", source.with_name("inner"), has_inner=False)
    app.git("submodule", "add", "-q", "-f", source, place, folder=folder)
    app.git("submodule", "update", "-q", "--init", "--recursive", folder=folder)
    app.git("commit", "-qm", "a submodule", folder=folder)
    fill(app, dice, Path(folder) / place, 20)
    exclude_some(app, dice, Path(folder) / place)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_files_are_those_that_git_would_commit(tool, app, tmp_path, seed):
    dice = random.Random(seed)
    shape = ["the top", "a worktree", "below the top", "below an ignored folder"][seed % 4]
    top = tmp_path / "top"
    project = top / "b/project" if shape.startswith("below") else top
    tool.cwd = write_files(project, OWN)
    has_submodule = seed % 3 != 0
    app.git("init", "-q", f"--object-format={'sha1' if has_submodule else dice.choice(['sha1', 'sha256'])}", folder=top)
    app.git("add", *OWN)
    track_some(app, dice, ".", fill(app, dice, ".", 60))
    if shape == "a worktree":
        app.git("worktree", "add", "-q", tmp_path / "second")
        tool.cwd = tmp_path / "second"
        fill(app, dice, ".", 60)
    if has_submodule:
        add_submodule(app, dice, ".", "a/module", tmp_path / "module", has_inner=True)

    if project != top:
        (top / ".gitignore").write_text(some_rules(dice) + ("b/\n" if shape == "below an ignored folder" else ""))
    exclude_some(app, dice, ".")
    tool.write(tool.home / ".config/git/ignore", some_rules(dice))
    app.git("config", "core.ignoreCase", dice.choice(["true", "false"]))
    app.git(
        "update-index", f"--index-version={dice.choice([2, 4])}", dice.choice(["--split-index", "--no-split-index"])
    )
    tracked = set(app.git("ls-files", "-z", "--recurse-submodules").split("\0"))
    plan = app.plan()
    expected = what_git_would_commit(app)
    assert set(plan["files"]) - set(OWN) == expected
    assert set(plan["untracked"]) == expected - tracked


@pytest.mark.parametrize("seed", SEEDS[:6] + SEEDS[12:206])
def test_with_no_checkout_the_gitignore_files_mean_what_they_would_to_git(app, seed):
    fill(app, random.Random(seed), ".", 80)
    files = app.files()
    app.git("init", "-q")
    assert files == what_git_would_commit(app)


RULE = "[core]\nexcludesFile = ~/rules\n"


@pytest.mark.parametrize(
    ("config", "env"),
    [
        (RULE, {}),
        ("[include]\npath = ~/more\n", {}),
        ('[includeIf "gitdir:/"]\npath = ~/more\n', {}),
        (RULE[:-1] + " ; mine\n", {}),
        ("", {"GIT_CONFIG_GLOBAL": "{home}/more"}),
        ("", {"GIT_CONFIG_SYSTEM": "{home}/more", "GIT_CONFIG_NOSYSTEM": "0"}),
        ("", {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "core.excludesFile", "GIT_CONFIG_VALUE_0": "~/rules"}),
        ("", {"XDG_CONFIG_HOME": "{home}/xdg"}),
    ],
)
def test_the_global_excludes_hold_however_they_are_named(tool, app, config, env):
    app.commit()
    app.write(["mine.txt"])
    assert app.files() == {"mine.txt"}
    write_files(tool.home, {".gitconfig": config, "more": RULE, "rules": "mine.txt\n", "xdg/git/ignore": "mine.txt\n"})
    assert app.files(env={name: value.format(home=tool.home) for name, value in env.items()}) == set()


def test_a_project_that_the_repository_ignores_whole_goes_by_its_own_and_the_global_rules(tool, app):
    app.git("init", "-q", "..")
    app.write({"../.gitignore": "*\n", ".gitignore": "*.pt\n", tool.home / ".config/git/ignore": "mine.txt\n"})
    app.write(["main.py", "a.pt", "mine.txt"])
    assert app.files() == {".gitignore", "main.py"}
    app.write({".gitignore": "*\n"})
    assert "git ignores every file" in app.error()


def test_a_clone_that_is_no_submodule_is_asked_too_and_named(tool, app):
    app.write({".gitignore": "lib/\n"})
    app.commit()
    app.write({"vendor/lib/core.py": "", "vendor/.gitignore": "*.pt\n", "vendor/a.pt": ""})
    app.commit("vendor")
    assert app.plan()["untracked"] == ["vendor/.gitignore", "vendor/lib/core.py"]


@pytest.fixture
def without_its_submodule(tool, app):
    app.write(["../module/x.py"])
    app.commit("../module")
    app.commit()
    app.git("submodule", "add", "-q", tool.cwd / "../module", "third_party/m")
    app.commit()
    app.git("clone", "-q", ".", "../clone")
    tool.cwd = tool.cwd.parent / "clone"


def test_an_empty_submodule_is_an_error_whose_command_fetches_it(app, without_its_submodule):
    said = app.error()
    assert "third_party/m is a submodule that is not checked out" in said
    app.git(*said.split("`")[1].split()[1:])
    assert "third_party/m/x.py" in app.files()


@pytest.mark.parametrize("line", ["third_party/m", "third_party/m/**"])
def test_an_empty_submodule_that_dockerignore_names_is_no_error(app, without_its_submodule, line):
    app.write({".dockerignore": line})
    assert app.left_out()["third_party/m/"] == "dockerignore"


def test_an_archive_of_a_repository_lacks_its_submodules(tool, app, without_its_submodule):
    shutil.rmtree(tool.cwd / ".git")
    assert "third_party/m is a submodule that this copy of the project lacks" in app.error()


def test_a_link_that_git_checked_out_as_a_plain_file_is_an_error(tool, app):
    app.link("settings.toml", "pyproject.toml")
    app.commit()
    app.git("clone", "-q", "-c", "core.symlinks=false", ".", "../clone")
    tool.cwd = tool.cwd.parent / "clone"
    assert "settings.toml is a link that git checked out as a plain file" in app.error()
    app.write({"settings.toml": "a = 1\n"})
    assert app.build() == {"settings.toml": b"a = 1\n"}


def test_what_a_sparse_checkout_lacks_is_named(tool, app):
    app.write(["src/a.py", "assets/a.png"])
    app.commit()
    app.git("sparse-checkout", "set", "--sparse-index", "src")
    assert set(app.build()) == {"src", "src/a.py"}
    assert "sparse checkout): assets" in tool.said


def test_a_checkout_with_no_git_or_a_damaged_one_is_an_error(tool, app):
    app.commit()
    assert "hint: install git" in app.error(env={"PATH": "/nowhere"})
    app.write({".git/index": "damaged"})
    assert "git cannot list the files" in app.error()


def test_a_gitignore_in_utf16_which_git_would_pass_over_is_refused(app):
    app.commit()
    app.write({"sub/.gitignore": "mine.txt\r\n".encode("utf-16"), "sub/mine.txt": ""})
    assert "git cannot read sub/.gitignore, because it is UTF-16" in app.error(status=2)


def test_a_hooks_variables_do_not_point_git_elsewhere(tool, app):
    app.write(["../other/x", "a.pt"])
    app.commit("../other")
    app.commit()
    app.write({".gitignore": "*.pt\n"})
    other = tool.cwd / "../other/.git"
    assert app.files(env={"GIT_DIR": other, "GIT_INDEX_FILE": other / "index"}) == {".gitignore", "a.pt"}


@pytest.fixture
def tripwire(tool, tmp_path):
    """A program, and the file that it leaves where it has run."""
    program = tool.write(tmp_path / "tripwire", f"#!/bin/sh\ntouch {tmp_path}/ran\nexit 1\n")
    program.chmod(0o755)
    return program, tmp_path / "ran"


def test_no_monitor_hook_or_filter_of_the_config_is_run(app, tripwire):
    program, ran = tripwire
    app.write({".gitattributes": "* filter=mine\n", "main.py": ""})
    app.commit()
    app.write({"main.py": "edited"})
    app.link(".git/hooks/post-index-change", program)
    for key in ("core.fsmonitor", "core.pager", "filter.mine.clean"):
        app.git("config", key, program)
    assert "main.py" in app.files()
    assert not ran.exists()
    app.git("ls-files", "-co")
    assert ran.exists()


def test_a_partial_clone_fetches_nothing(tool, app, tripwire):
    program, ran = tripwire
    app.write({"docs/.gitignore": "*.tmp\n"})
    app.commit()
    app.git("config", "uploadpack.allowFilter", "true")
    app.git("clone", "-q", "--filter=blob:none", "--sparse", f"file://{tool.cwd}", "../clone")
    tool.cwd = tool.cwd.parent / "clone"
    app.write(["docs/new.txt"])
    app.git("config", "remote.origin.uploadpack", program)
    tool.start("plan", ".", *app.base).communicate()
    assert not ran.exists()
    run("sh", "-c", "git ls-files -o --exclude-standard || true", cwd=tool.cwd)
    assert ran.exists()


@pytest.fixture
def roots_checkout():
    """A checkout that root owns, for another user to build. That user's home is closed, as in a CI container."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        os.chmod(folder, 0o777)
        tool = Tool(Path(folder), CUDALAYER_CACHE_DIR=f"{folder}/cache")
        tool.binary = shutil.copy(tool.binary, folder)
        tool.home.chmod(0o700)
        app = Project(tool, Path(folder) / "base")
        app.write({"../module/x.py": "", ".gitignore": "*.pt\n", "a.pt": ""})
        app.commit("../module")
        app.commit()
        app.git("submodule", "add", "-q", tool.cwd / "../module", "m")
        yield app


@pytest.mark.engine
def test_another_user_may_own_the_checkout(roots_checkout):
    assert roots_checkout.files(**NOBODY) == {".gitignore", ".gitmodules", "m/x.py"}


@pytest.mark.engine
@pytest.mark.parametrize("name", [".gitignore", "m/.gitignore", ".git/info/exclude", "../rules", ".dockerignore"])
def test_an_ignore_file_that_cannot_be_read_is_an_error(roots_checkout, name):
    app = roots_checkout
    app.git("config", "core.excludesFile", app.tool.cwd / "../rules")
    app.tool.write(name, "*.pt\n").chmod(0o600)
    error = app.error(**NOBODY).partition("error: ")[2].splitlines()[0]
    assert Path(name).name in error
    assert "Permission denied" in error


@pytest.mark.engine
def test_a_closed_folder_is_an_error_unless_it_is_ignored(roots_checkout):
    app = roots_checkout
    app.tool.write("database/a", "").parent.chmod(0o700)
    assert "cannot open database: Permission denied" in app.error(**NOBODY)
    for name in (".dockerignore", ".git/info/exclude"):
        rules = app.tool.write(name, "database\n")
        assert "database/a" not in app.files(**NOBODY)
        rules.unlink()
