"""Pinned requirements as a project's lock, with all that their lines may name."""

import re
import shlex
import sys

import pytest
from support import toy
from support.applications import SITE, write_package, write_python_base
from support.files import write_files
from support.images import Layout
from support.projects import uv, uv_env
from support.servers import Index
from support.system import respellings, run

pytestmark = pytest.mark.usefixtures("frameworks")
LIBRARY = '[project]\nname = "my-lib"\nversion = "1"\noptional-dependencies.more = ["helper"]\n'


@pytest.fixture
def base(tmp_path):
    return ("--base", write_python_base(tmp_path / "base"))


def unpacked(tool, *words):
    tool("build", *words, "-o", "../out")
    return Layout(tool.cwd / "../out").unpack(tool.cwd.parent / "root")


def test_a_folder_of_scripts_is_a_project_named_after_its_folder(tool, base):
    write_files(tool.cwd / "My Jobs", {"main.py": "", "src/util.py": "", "requirements.txt": "helper==1.0\n"})
    root = unpacked(tool, "My Jobs", *base)
    assert tool.out.startswith("my-jobs:")
    assert (root / "app/main.py").exists()
    assert [path.name for path in (root / SITE).glob("*.dist-info")] == ["helper-1.0.dist-info"]
    assert [path.read_text() for path in (root / SITE).glob("_editable*.pth")] == ["/app\n"]

    built = tool.out
    tool("lock", "My Jobs", *base)
    assert tool("build", "--lock", "My Jobs/cudalayer.lock") == built


def test_the_command_for_loose_requirements_works_as_typed(tool, index, base):
    assert "has no pyproject.toml, requirements.txt" in tool.refuses("plan", ".", *base)
    tool.write("requirements.txt", "vision\n")
    command, option = re.search("`uv (.*?)`, and pass (.*)", tool.refuses("plan", ".", *base)).groups()
    uv(tool, index, *shlex.split(command))
    assert "blaze" in tool("plan", ".", *base, *option.split())


@pytest.mark.parametrize(
    "line",
    [
        "-e ./libs/a",
        "--editable=libs/a",
        "./libs/a",
        "-e {url}",
        "my_lib @ {url}",
        "my_lib @ file:///${{PROJECT_ROOT}}/libs/a",
    ],
)
def test_a_line_that_names_a_folder_of_the_project_installs_it(tool, base, line):
    write_files(tool.cwd, {"libs/a/pyproject.toml": LIBRARY, "libs/a/src/my_lib/__init__.py": ""})
    tool.write("requirements.txt", line.format(url=(tool.cwd / "libs/a").as_uri()) + "\n-e ./absent ; os_name == 'nt'")
    assert (unpacked(tool, ".", *base) / SITE / "_editable_my_lib.pth").read_text() == "/app/libs/a/src\n"


def test_what_an_editable_line_needs_must_be_pinned_too(tool, base):
    write_files(tool.cwd, {"a/pyproject.toml": LIBRARY, "requirements.txt": "-e a[more]\n"})
    assert "my-lib requires helper, which the lock lacks" in tool.refuses("plan", ".", *base)
    assert "uv export" not in tool.said
    for content in respellings("-e a[more]\nhelper==1.0\n"):
        tool.write("requirements.txt", content)
        assert tool.json("plan", ".", *base)[0]["members"] == ["my-lib"]


def test_editable_lines_that_only_a_build_could_install_are_all_named(tool, base):
    write_files(tool.cwd, {"old/setup.py": "", "../outside/pyproject.toml": LIBRARY})
    tool.write("requirements.txt", "-e ./old#egg=aged\n-e ../outside\n-e git+https://git.test/a.git@1#egg=cloned\n")
    said = tool.refuses("plan", ".", *base)
    assert re.findall(r"^  ([\w-]+) (?:has|comes)", said, re.M) == ["aged", "cloned", "my-lib"]


def test_each_line_that_cannot_be_installed_gets_its_own_remedy(tool, base):
    write_files(tool.cwd, ["setup.py", "old/setup.py"])
    tool.write("requirements.txt", "-e .\n./old\n-e ./absent\nother @ https://files.test/helper-1.0-py3-none-any.whl")
    said = tool.refuses("plan", ".", *base)
    assert re.findall(r"^  requirements.txt:(\d) names (\w+)", said, re.M) == [
        ("1", "sources"),
        ("2", "sources"),
        ("3", "a"),
    ]
    assert "other is given the wheel helper-1.0" in said
    assert "`pip wheel --no-deps -w wheels ./old`" in said
    assert "uv pip compile" not in said


def test_the_command_for_loose_requirements_keeps_their_index(tool, index, base, tmp_path):
    write_package(tmp_path / "private", "secret", {})
    with Index(tmp_path / "private") as private:
        tool.write("requirements.txt", f"--index-url {private.simple}\nsecret\n")
        command = shlex.split(re.search("`(uv .*?)`", tool.refuses("plan", ".", *base))[1])
        run(*command, cwd=tool.cwd, env=uv_env(tool, index) | {"UV_DEFAULT_INDEX": ""})
        assert "secret" in tool("plan", ".", *base, "--install=pinned.txt")
    assert index.log == []


def test_pins_that_no_index_has_are_named_with_the_indexes(tool, index, base):
    tool.write("requirements.txt", "absent==1\nhelper==9\n")
    said = tool.refuses("plan", ".", *base)
    assert re.findall(rf"^  no wheel of (\S+) .* is in {index.simple}", said, re.M) == ["absent==1", "helper==9"]
    assert "--extra-index-url" in said


def test_hashed_requirements_ask_the_index_only_once(tool, index, base):
    tool.write("loose.txt", "vision\n")
    uv(tool, index, "pip", "compile", "--generate-hashes", "loose.txt", "-o", "requirements.txt")
    first = tool.digest(".", *base)
    index.log.clear()
    assert tool.digest(".", *base) == first
    assert [line for line in index.log if "nvidia" not in line] == []


def test_no_index_means_that_no_index_is_asked(tool, index, base):
    tool.write("requirements.txt", "--no-index\nhelper==1.0\n")
    assert "helper" in tool.refuses("plan", ".", *base)
    assert index.log == []


@pytest.mark.parametrize("line", ["{url}", "engine @ {url}", "{remote}", "engine @ {remote}", "./my wheels/{name}"])
def test_a_line_may_name_a_wheel_by_its_url(tool, index, base, tmp_path, line):
    wheel = write_package(tool.cwd / "my wheels", "engine", {"engine.py": "named"})
    write_package(tmp_path / "wheels", "engine", {"engine.py": "another"})
    index.folders.append(tool.cwd)
    remote = f"{index.url}/files/my%20wheels/{wheel.name}"
    tool.write("requirements.txt", line.format(url=wheel.as_uri(), remote=remote, name=wheel.name))
    assert (unpacked(tool, ".", *base) / SITE / "engine.py").read_text() == "named"

    tool.write("requirements.txt", (tool.cwd / "requirements.txt").read_text() + f" --hash=sha256:{'1' * 64}")
    assert "hash" in tool.fails("build", ".", *base, "-o", "../wrong")


def test_wheels_for_a_later_python_are_refused_and_an_upper_bound_is_a_warning(tool, base, tmp_path):
    for name, pythons in {"new": ">=3.12", "newer": ">=3.13.1", "old": ">=3.6,<3.11"}.items():
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\nRequires-Python: {pythons}\n"
        write_package(tmp_path / "wheels", name, {"INFO/METADATA": metadata})
    tool.write("requirements.txt", "new==1.0\nnewer==1.0\nold==1.0\n")
    said = tool.refuses("plan", ".", *base)
    assert re.findall(r"^  (\w+)-1.0.* needs Python", said, re.M) == ["new", "newer"]
    assert "python:3.13-slim" in said
    tool("plan", ".", *base, "--skip=new*")
    assert "warning: old-1.0-py3-none-any.whl is for Python >=3.6,<3.11" in tool.said


def test_an_entry_point_with_hyphens_runs(tool, base, tmp_path):
    files = {"my-tool/run-it.py": "def main():\n    print('ran')\n"}
    files["INFO/entry_points.txt"] = "[console_scripts]\nmy-tool = my-tool.run-it:main\n"
    write_package(tmp_path / "wheels", "my-tool", files)
    tool.write("requirements.txt", "my-tool==1.0\n")
    root = unpacked(tool, ".", *base)
    assert run(sys.executable, root / "venv/bin/my-tool", env={"PYTHONPATH": str(root / SITE)}) == "ran\n"


def test_find_links_is_a_key_of_the_spec(tool, base):
    toy.write_wheel(tool.cwd / "app/vendor", "near", "1.0", {"near.py": ""})
    tool.write("app/pyproject.toml", '[tool.cudalayer]\nfind-links = ["vendor"]\n')
    tool.write("app/requirements.txt", "near==1.0\n")
    root = unpacked(tool, "app", *base, "--offline")
    assert (root / SITE / "near.py").exists()
    assert not (root / "app/vendor").exists()


def test_one_images_find_links_choose_nothing_for_another(tool, base):
    toy.write_wheel(tool.cwd / "own", "helper", "1.0+own", {})
    tool.write("r.txt", "helper==1.0\n")
    tool.write("two.toml", 'install = "r.txt"\n[[image]]\nfind-links = ["own"]\n[[image]]\n')
    assert [image["packages"][0]["version"] for image in tool.json("plan", "two.toml", *base)] == ["1.0+own", "1.0"]
