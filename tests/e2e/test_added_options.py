"""Options beside a project's settings, and beside a lock."""

import re
import subprocess

import pytest
from support.files import PYPROJECT
from support.images import Layout
from support.system import run

SETTINGS = '[tool.cudalayer]\ncopy = ["../weights:/model"]\nexpose = [80]\nwritable = ["/a"]\nlabels.team = "ml"\n'
MORE = ("--copy", "../tool:/opt/tool", "--expose", "81", "--writable", "/b")


@pytest.fixture(autouse=True)
def settings(app):
    app.write({"pyproject.toml": PYPROJECT + SETTINGS, "../weights": "w", "../tool": "t"})


def test_options_add_to_the_lists_of_a_project(app):
    plan = app.plan(*MORE)
    assert [copy["destination"] for copy in plan["copies"]] == ["/model", "/opt/tool"]
    assert plan["writable"] == ["/a", "/b"]
    app.build(*MORE)
    assert list(Layout(app.out).config["config"]["ExposedPorts"]) == ["80/tcp", "81/tcp"]


@pytest.mark.parametrize("again", [(), MORE], ids=["not typed again", "typed again"])
def test_a_lock_keeps_what_options_added(app, again):
    digest = app.tool.digest(".", *app.base, *MORE, "-o", app.out)
    app.tool("lock", ".", *app.base, *MORE, "-o", "../a.lock")
    assert app.tool.digest(".", "--lock", "../a.lock", *again, "-o", app.out) == digest


def test_a_lock_notices_that_the_project_dropped_a_copy(app):
    app.tool("lock", ".", *app.base, *MORE)
    app.write({"pyproject.toml": PYPROJECT + SETTINGS.replace('"../weights:/model"', "")})
    assert "another 'copy'" in app.tool.refuses("build", ".", "--lock", "cudalayer.lock", "-o", app.out)


def test_a_label_and_a_variable_can_be_added_under_a_lock(app):
    stamp = ("--label", "revision=abc", "--env", "COMMIT=abc", "-o", app.out)
    app.tool("lock", ".", *app.base, "-o", "../a.lock")
    plain = app.tool("build", ".", "--lock", "../a.lock", "-o", app.out).split("@")
    tag, digest = app.tool("build", ".", "--lock", "../a.lock", *stamp).strip().split("@")
    image = Layout(app.out)
    assert (image.config["config"]["Labels"], image.env["COMMIT"]) == ({"revision": "abc", "team": "ml"}, "abc")
    assert tag != plain[0]
    assert digest == app.tool.digest(".", *app.base, *stamp)


def test_a_label_opens_a_lock_to_no_other_change(app):
    app.tool("lock", ".", *app.base)
    assert "another 'user'" in app.tool.refuses(
        "build", ".", "--lock", "cudalayer.lock", "--label", "a=b", "--user", "1"
    )


def test_the_hint_to_lock_again_keeps_the_variables_and_shows_no_secret(app):
    variables = ("--env=PATH=/app/bin:$PATH", "--env=MODE=a b", "--env=API_TOKEN=hunter2hunter2")
    app.tool("lock", ".", *app.base, *variables)
    said = app.tool.refuses("build", "--lock", "cudalayer.lock", "--expose=1", "-o", app.out)
    assert "does not fit what is asked for" in said
    assert "hunter2" not in said

    command = re.search("`cudalayer (lock .*)`", said)[1]
    shell = ["bash", "-c", f"printf '%s\\n' {command}"]
    assert subprocess.run(shell, env={}, capture_output=True, check=False).returncode != 0
    app.tool(*run(*shell, env={"API_TOKEN": "hunter2hunter2"}).splitlines())
    locked = app.tool.digest("--lock", "cudalayer.lock", "-o", app.out)
    assert locked == app.tool.digest(".", *app.base, *variables, "--expose=1", "-o", app.out)
