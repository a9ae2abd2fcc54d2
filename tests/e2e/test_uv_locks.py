"""Our reading of a uv.lock, held against uv's own."""

import pytest
from support import projects, toy
from support.projects import uv

pytestmark = pytest.mark.usefixtures("frameworks")
SEEDS = [*range(3), *(pytest.param(seed, marks=pytest.mark.full) for seed in range(3, 40))]


def nvidia_wheels(tool, *words):
    """None where the choice is refused for a conflict."""
    process = tool.start("plan", "12.1", "--for", "uv.lock", "--no-deps", "--base=scratch", *words)
    out, said = process.communicate()
    if "conflict" in said:
        return None
    assert process.returncode == 0 or "asks for no CUDA wheel" in said, said
    rows = [line.split() for line in out.splitlines() if "wanted by" in line]
    return {toy.COMPONENTS[row[0]][0]: row[1] for row in rows}


@pytest.mark.parametrize("seed", SEEDS)
def test_each_choice_of_extras_and_groups_gives_what_uv_exports(tool, index, tmp_path, seed):
    projects.write_seeded_project(seed, tool.cwd, tmp_path / "wheels")
    uv(tool, index, "lock")
    python = ("3.11.2", "3.12.3", "3.11.9", "3.12.4")[seed % 4]
    for words in projects.choices(["old", "new", "more"], ["dev", "tools"]):
        expected = projects.exported(tool.cwd, words, python, "x86_64", projects.uv_env(tool, index))
        if expected is not None:
            expected = {name: version for name, version in expected.items() if name.startswith("nvidia-")}
        assert nvidia_wheels(tool, "--python", python, *words) == expected, words


@pytest.mark.parametrize("seed", SEEDS)
def test_an_application_gets_what_uv_exports_without_dev(tool, index, tmp_path, seed):
    projects.write_seeded_project(seed, tool.cwd, tmp_path / "wheels")
    uv(tool, index, "lock")
    python = ("3.12.3", "3.12.4")[seed % 2]
    for words in projects.choices(["old", "more"], ["tools"]):
        (plan,) = tool.json("plan", ".", "--offline", "--python", python, "--find-links", tmp_path / "wheels", *words)
        expected = projects.exported(tool.cwd, ["--no-dev", *words], python, "x86_64", projects.uv_env(tool, index))
        assert {package["name"]: package["version"] for package in plan["packages"]} == expected, words


def test_where_only_an_extra_has_cuda_it_is_named(tool, index):
    more = 'optional-dependencies = { gpu = ["blaze==1.0"], docs = ["helper"] }\n[dependency-groups]\ntrain = ["meta"]'
    tool.write("pyproject.toml", toy.PROJECT.replace("vision==1.0", "helper") + more)
    uv(tool, index, "lock")
    assert "these bring them: --extra gpu, --group train\n" in tool.refuses("plan", "--for", "uv.lock")
    assert tool.plan("--for", "uv.lock", "--extra", "gpu") == toy.OLD


def test_two_generations_in_a_lock_name_the_packages_that_brought_them(tool, index, tmp_path):
    toy.write_wheel(tmp_path / "wheels", "nvidia-cuda-runtime", "13.0.96", {})
    tool.write("pyproject.toml", toy.PROJECT.replace('"vision==1.0"', '"vision==1.0", "next"'))
    uv(tool, index, "lock")
    said = tool.refuses("plan", "--for", "uv.lock")
    assert "blaze in uv.lock asks for" in said
    assert "next in uv.lock asks for" in said
    assert tool.plan("--for", "uv.lock", "--skip", "next") == toy.OLD
    assert "warning" not in tool.said


def test_a_workspace_with_no_project_of_its_own(tool, index):
    tool.write("pyproject.toml", '[tool.uv.workspace]\nmembers = ["a"]\n[dependency-groups]\ndev = ["dated"]\n')
    tool.write("a/pyproject.toml", toy.PROJECT)
    uv(tool, index, "lock")
    assert tool.plan("--for", "uv.lock", "--python", "3.11") == toy.OLD | {"nccl": "2.18.1"}
