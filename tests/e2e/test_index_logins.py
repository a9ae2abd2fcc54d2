"""An index's login comes from variables, and is never shown."""

import base64

import pytest
from support.applications import write_package, write_project, write_python_base
from support.projects import uv_env
from support.servers import Index
from support.system import run

PASSWORD = "se/sa@me #1"
UV_LOGIN = {"UV_INDEX_IN_HOUSE_USERNAME": "ada", "UV_INDEX_IN_HOUSE_PASSWORD": PASSWORD}


def guard(request):
    request.path = request.path.removeprefix("/projects/2")
    if request.headers.get("Authorization") != "Basic " + base64.b64encode(f"ada:{PASSWORD}".encode()).decode():
        request.reply(401)


@pytest.fixture
def private(tmp_path):
    write_package(tmp_path / "private", "engine", {"engine.py": ""})
    with Index(tmp_path / "private", hook=guard) as server:
        yield server


@pytest.fixture
def build(tmp_path):
    return ("build", ".", "--base", write_python_base(tmp_path / "base"), "-o", "../out", "-v")


@pytest.mark.parametrize("place", ["pyproject.toml", "uv.toml", "the user's uv.toml", "UV_INDEX"])
def test_uvs_variables_serve_the_index_of_that_name_alone(tool, index, private, build, place):
    table = f'name = "in-house"\nurl = "{private.simple}"\n'
    write_project(tool, ["engine"], f"[[tool.uv.index]]\n{table}" if place == "pyproject.toml" else "")
    users = [tool.home / folder / "uv/uv.toml" for folder in (".config", "Roaming")]
    for file in {"uv.toml": ["uv.toml"], "the user's uv.toml": users}.get(place, []):
        tool.write(file, f"[[index]]\n{table}")
    named = {"UV_INDEX": f"in-house={private.simple}"} if place == "UV_INDEX" else {}
    run("uv", "lock", cwd=tool.cwd, env=uv_env(tool, index) | named | UV_LOGIN)

    assert "set UV_INDEX_IN_HOUSE_USERNAME and UV_INDEX_IN_HOUSE_PASSWORD" in tool.fails(*build, env=named)
    tool(*build, env=named | UV_LOGIN)
    assert index.log == []


def test_of_two_indexes_on_one_server_each_gets_its_own_login(tool, private, build):
    tables = [("other", f"{private.url}/projects/1/simple"), ("in-house", f"{private.url}/projects/2/simple")]
    write_project(tool, ["engine"], "".join(f'[[tool.uv.index]]\nname = "{n}"\nurl = "{url}"\n' for n, url in tables))
    tool.write("r.txt", f"--extra-index-url {tables[1][1]}\nengine==1.0\n")
    tool(*build, "--install=r.txt", env=UV_LOGIN | {"UV_INDEX_OTHER_PASSWORD": "another"})
    assert private.downloads() == ["engine-1.0-py3-none-any.whl"]


def test_poetrys_variables_serve_its_source(tool, private, build):
    write_project(tool, ["engine"], f'[[tool.poetry.source]]\nname = "corp"\nurl = "{private.simple}"\n')
    tool.write("r.txt", "engine==1.0\n")
    words = (*build, "--install=r.txt", "--extra-index-url", private.simple)
    assert "set POETRY_HTTP_BASIC_CORP_USERNAME and" in tool.fails(*words)
    tool(*words, env={"POETRY_HTTP_BASIC_CORP_USERNAME": "ada", "POETRY_HTTP_BASIC_CORP_PASSWORD": PASSWORD})


def test_a_spec_takes_variables_except_in_what_the_image_holds(tool, private, build):
    spec = f'[tool.cudalayer]\ninstall = "r.txt"\nextra-index-url = "http://${{WHO}}:${{WORD}}@{private.host}/simple"\n'
    write_project(tool, ["engine"], spec + 'env.A = "${WHO}"\nlabels.b = "${WHO}"\ncmd = "sh -c ${WHO}"\n')
    tool.write("r.txt", "engine==1.0\n")
    assert "pyproject.toml:12: it needs WORD, which is not set" in tool.refuses(*build, env={"WHO": "ada"})
    tool("lock", *build[1:4], env={"WHO": "ada", "WORD": PASSWORD})
    assert (tool.cwd / "cudalayer.lock").read_text().count("${WHO}") == 3


def test_a_refusal_names_the_variable_of_a_requirements_file_that_is_not_set(tool, private):
    tool.write("r.txt", f"-i http://${{LOGIN}}@{private.host}/simple\nengine\n")
    assert "r.txt:1, where LOGIN is not set" in tool.fails("plan", "--for", "r.txt", env={"CUDALAYER_INDEX_URL": None})


def test_no_hint_advises_a_login_in_a_file(tool, private):
    hint = tool.fails("plan", "--for", "engine", "--index-url", private.simple).partition("hint:")[2]
    assert "${LOGIN}@" in hint
    assert "netrc" not in hint


@pytest.mark.parametrize("status", [200, 401, 404, 503])
def test_a_token_in_a_urls_path_is_never_printed(tool, index, frameworks, status):
    def behind_a_token(request):
        request.path = request.path.removeprefix("/t/sesame")
        if status != 200:
            request.reply(status)

    with Index(*index.folders, hook=behind_a_token) as server:
        places = ("--index-url", f"{server.url}/t/sesame/simple", "--debian-mirror", f"{server.url}/t/sesame")
        tool("build", "--for", "blaze==1.0", *places, "-v", "--retries=1", status=0 if status == 200 else 1)
    assert f"{server.url}/t/***/simple/blaze/" in tool.said
    assert "sesame" not in tool.said + tool.out


def test_lock_warns_before_it_writes_a_variable_that_looks_like_a_secret(tool):
    variables = ("--env=HF_TOKEN=sesame", "--env=DB=postgresql://ada:sesame@db", "--env=TOKENIZERS_PARALLELISM=false")
    tool("lock", "12.1", "-c", "runtime", "-q", *variables)
    assert [line.split()[3] for line in tool.said.splitlines() if "looks like a secret" in line] == ["DB", "HF_TOKEN"]
    assert "sesame" not in tool.said
