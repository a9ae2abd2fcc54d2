"""A real Docker's build context is the oracle for .dockerignore."""

import os
import random
import shutil

import pytest
from support.files import OWN
from support.system import run

FOLDERS, NAMES = ["a", "b", "ab", "a b", "é", "build"], ["f.log", "f.txt", "c", "#d", "!", "ü.txt", "x+y", "rebuild"]
# Debian 12's Docker is older than moby/patternmatcher. It agrees with it on these, and on a `!` line for a plain name.
PLAIN = ["a", "b", "ab", "a b", "é", "*.log", "f.*", "c", "?", "?.txt", "[a-b]", "*", "build"]
ODD = ["**", "**", "a**", "**.txt", "**b", "a**c", "[!a]", "[^a]", "x+y", "\\#d", "..", ".", "[é-ü].txt", "*b*"]


def write_tree(app, dice):
    paths = {"/".join([*dice.choices(FOLDERS, k=dice.randint(0, 3)), dice.choice(NAMES)]) for _ in range(150)}
    app.write(paths)
    return sorted(paths)


def some_lines(dice, globs, starts, count):
    patterns = ("/".join(dice.choices(globs, k=dice.choice([1, 1, 2, 2, 3]))) for _ in range(count))
    return [dice.choice(starts) + pattern + dice.choice(["", "", "/", " "]) for pattern in patterns]


def context_of(app, docker, *builder):
    context = app.tool.cwd / "../context"
    shutil.rmtree(context, ignore_errors=True)
    command = (*builder, "build", "-f-", "-o", context, ".")
    run(*command, input="FROM scratch\nCOPY . /\n", cwd=app.tool.cwd, env=docker.env | {"DOCKER_BUILDKIT": "1"})
    return {str(path.relative_to(context)) for path in context.rglob("*") if path.is_file()} - set(OWN)


def test_a_usual_file_gives_dockers_context(app, docker):
    paths = "a.md sub/a.md keep.md docs/x docs/img/y docs/img/z deep/er/t.tmp build/o sub/build/o x.log sub/y.log"
    app.write(paths.split())
    app.write({".dockerignore": "# notes\n*.md\n!keep.md\n/docs/\n!docs/img/y\n**/*.tmp\n./build\n*.log\n"})
    assert app.files() == context_of(app, docker, "docker")


@pytest.mark.parametrize("seed", range(8))
def test_seeded_patterns_give_the_context_of_debians_docker(app, docker, seed):
    dice = random.Random(seed)
    exceptions = [f"!{path}" for path in dice.sample(write_tree(app, dice), 20) if "+" not in path]
    lines = [*some_lines(dice, PLAIN, ["", "", "/", "./"], 6), *exceptions, "!f.*", "*/*/f.log"]
    app.write({".dockerignore": "\n".join(lines)})
    assert app.files() == context_of(app, docker, "docker")


@pytest.mark.full
@pytest.mark.soak
@pytest.mark.parametrize("seed", range(300))
def test_any_seeded_pattern_gives_the_context_of_a_recent_buildx(app, docker, seed):
    dice = random.Random(seed)
    write_tree(app, dice)
    lines = some_lines(dice, PLAIN + ODD, ["", "", "", "/", "./", " ", "!", "!", "!/", "! "], dice.randint(2, 9))
    # Docker refuses an exception for the root.
    app.write({".dockerignore": "\n".join(line for line in lines if os.path.normpath(line.strip()[1:]) != "/")})
    assert app.files() == context_of(app, docker, "docker-buildx")


@pytest.mark.parametrize(("line", "cause"), [("[a-", "its [...] is malformed"), ("data\\raw", "forward slashes")])
def test_a_pattern_that_would_ignore_nothing_is_refused(app, line, cause):
    app.write({".dockerignore": f"# first\n\n{line}\n"})
    said = app.error(status=2)
    assert "error: .dockerignore:3: " in said
    assert cause in said
