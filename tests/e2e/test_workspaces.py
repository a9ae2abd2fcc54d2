"""One service of a uv workspace as an image. test_uv_differential.py holds the packages against uv's."""

import re
import shlex

import pytest
from support.applications import SITE, write_python_base
from support.files import write_files
from support.images import Layout
from support.projects import uv

pytestmark = pytest.mark.usefixtures("frameworks")
ROOT = '[tool.uv]\nworkspace.members = ["services/*", "libs/core"]\nsources.core.workspace = true\n'


def project(name, dependencies):
    return f"""[project]
        name = "{name}"
        version = "1"
        requires-python = ">=3.11"
        dependencies = {dependencies}
        scripts.run-{name} = "{name}:main"
        [build-system]
        requires = ["uv_build"]
        build-backend = "uv_build"
        """


@pytest.fixture
def base(tool, index, tmp_path):
    files = {"pyproject.toml": project("top", []) + ROOT, "src/top/__init__.py": "", "frontend/app.js": ""}
    for folder, dependencies in {"services/api": ["core"], "services/bot": ["helper"], "libs/core": []}.items():
        name = folder.partition("/")[2]
        files[f"{folder}/pyproject.toml"] = project(name, dependencies)
        files[f"{folder}/src/{name}/__init__.py"] = f"def main():\n    print('{name}')\n"
    write_files(tool.cwd, files)
    uv(tool, index, "lock")
    return ("--base", write_python_base(tmp_path / "base"))


def plan(tool, *words):
    return tool.json("plan", *words)[0]


@pytest.mark.parametrize(("words", "workdir"), [("services/api", "/app/services/api"), (". --package API", "/app")])
def test_a_member_gets_only_the_code_that_it_needs(tool, base, words, workdir):
    found = plan(tool, *words.split(), *base)
    assert found["files"] == [
        *("libs/core/pyproject.toml", "libs/core/src/core/__init__.py", "pyproject.toml"),
        *("services/api/pyproject.toml", "services/api/src/api/__init__.py", "uv.lock"),
    ]
    assert {item["path"].rstrip("/") for item in found["left_out"]} == {"frontend", "services/bot", "src"}
    assert (found["members"], found["packages"]) == (["api", "core"], [])
    assert (found["command"], found["workdir"]) == (["run-api"], workdir)
    assert found["tags"][0].startswith("api:")


def test_an_edit_of_another_member_changes_nothing(tool, base):
    before = tool.digest("services/api", *base, "-o", "../out")
    write_files(tool.cwd, {"services/bot/src/bot/new.py": "", "README.md": ""})
    assert tool.digest("services/api", *base, "-o", "../out") == before


def test_the_root_gets_the_whole_folder_unless_package_names_it(tool, base):
    assert "services/bot/pyproject.toml" in plan(tool, ".", *base)["files"]
    assert plan(tool, ".", "--package=top", *base)["files"] == [
        *("frontend/app.js", "pyproject.toml", "src/top/__init__.py", "uv.lock")
    ]


def test_the_dockerignore_of_the_root_and_that_of_a_member_both_hold(tool, base):
    tool.write(".dockerignore", "**/*.log\n")
    tool.write("services/api/.dockerignore", "data\n!*.log\n!data/keep\n")
    write_files(tool.cwd / "services/api", ["a.log", "data/a", "data/keep"])
    chosen = plan(tool, "services/api", *base)["files"]
    assert [name for name in chosen if "data" in name or name.endswith(".log")] == ["services/api/data/keep"]


def test_a_member_is_locked_and_built_from_its_own_folder(tool, base, tmp_path):
    tool.cwd /= "services/api"
    tool.write("pyproject.toml", project("api", ["core"]) + "[tool.cudalayer]\nexpose = [80]\n")
    tool("lock", ".", *base)
    tool("build", "--lock", "cudalayer.lock", "-o", tmp_path / "out")
    image = Layout(tmp_path / "out")
    assert image.config["config"]["ExposedPorts"] == {"80/tcp": {}}
    root = image.unpack(tmp_path / "root")
    assert (root / SITE / "_editable_core.pth").read_text() == "/app/libs/core/src\n"


def test_the_command_for_a_stale_lock_works_as_typed_in_a_members_folder(tool, index, base):
    tool.write("services/bot/pyproject.toml", project("bot", []))
    tool.write("services/new/pyproject.toml", project("new", []))
    tool.cwd /= "services/api"
    said = tool.refuses("plan", ".", *base)
    assert "bot requires no helper" in said
    assert "new among the projects of the workspace: new" in said
    uv(tool, index, *shlex.split(re.search("`uv (.*?)`", said)[1]))
    assert plan(tool, ".", *base)["members"] == ["api", "core"]


def test_every_selector_that_the_lock_lacks_is_named(tool, base):
    said = tool.refuses("plan", ".", *base, "--extra=a", "--group=b", "--no-group=c")
    assert re.findall(r"^  --([\w-]+): ", said, re.M) == ["extra", "group", "no-group"]
    assert "did you mean 'api'?" in tool.refuses("plan", ".", *base, "--package=apy")


def test_a_member_whose_files_are_all_left_out_is_refused(tool, base):
    tool.write(".dockerignore", "libs\n")
    assert "are left out\n  libs/core\n" in tool.refuses("plan", "services/api", *base)


def test_package_warns_of_a_members_settings_that_it_does_not_read(tool, base):
    tool.write("services/api/pyproject.toml", project("api", ["core"]) + '[tool.cudalayer]\nuser = "app"\n')
    tool("plan", ".", "--package=api", *base)
    assert "`cudalayer build services/api` reads it" in tool.said


def test_a_lock_that_records_a_requirement_and_does_not_meet_it_is_stale(tool, base):
    tool.write("services/bot/pyproject.toml", project("bot", ["helper>=5"]))
    old, merged = 'requires-dist = [{ name = "helper" }]', 'requires-dist = [{ name = "helper", specifier = ">=5" }]'
    tool.write("uv.lock", (tool.cwd / "uv.lock").read_text().replace(old, merged))
    assert "bot requires helper>=5, and the lock has 1.0" in tool.refuses("plan", "services/api", *base)


def test_no_dev_changes_nothing_of_an_application(tool, base):
    assert plan(tool, ".", "--no-dev", *base) == plan(tool, ".", *base)


def test_a_member_runs_in_a_container(tool, base, podman, python_base):
    tool("build", "services/api", "--base", python_base, "-t", "api", "--load", "--engine=podman", env=podman.env)
    assert podman.run("api") == "api\n"
    assert podman.run("api", "run-core") == "core\n"
