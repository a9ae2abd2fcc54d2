"""Settings that Docker, pip and uv accept, and errors that name where a setting came from."""

import json
import time

import pytest
from support.registry import basic
from support.servers import Server

IMAGE = ("12.1", "--components", "runtime", "--base", "scratch")
LOGIN = basic("ada", "made-up")


@pytest.mark.parametrize(
    "entry",
    [
        {"identityToken": "refresh"},
        {"registrytoken": "access"},
        {"Auth": LOGIN[:8] + "\r\n" + LOGIN[8:] + "\n"},
        {"auth": LOGIN.rstrip("=")},
        {"Username": "ada", "Password": "made-up"},
    ],
)
def test_a_docker_config_as_docker_reads_it(tool, front, repo, entry):
    def guard(request):
        given = request.headers.get("Authorization")
        if request.matches("/token"):
            known = given == "Basic " + LOGIN or b"refresh_token=refresh" in request.body()
            request.reply(*((200, {"access_token": "access"}) if known else (401,)))
        elif given != "Bearer access":
            request.reply(401, "", {"WWW-Authenticate": f'Bearer realm="{front.url}/token"'})

    front.hook = guard
    config = json.dumps({"Auths": {front.host: entry}})
    tool("build", *IMAGE, "--push", "-t", f"{front.host}/{repo}:1", env={"DOCKER_AUTH_CONFIG": config})


def test_an_email_address_as_the_indexs_user(tool, index):
    tool("build", *IMAGE, "--index-url", index.simple.replace("//", "//ada@example.com:p@ss@"))
    assert {headers["Authorization"] for headers in index.headers} == {"Basic " + basic("ada@example.com", "p@ss")}


@pytest.mark.parametrize("form", ["html", "json"])
@pytest.mark.parametrize(("url", "sha256"), [("ftp://files.test/", "a" * 64), ("http://[/", "a" * 64), ("/f/", "xyz")])
def test_one_malformed_link_costs_only_itself(tool, index, form, url, sha256):
    name = "nvidia_nccl_cu12-{}-py3-none-manylinux_2_27_x86_64.whl".format
    files = [(url, name("2.1"), sha256), ("/f/", name("2.2"), "b" * 64)]
    if form == "html":
        page = "".join(f'<a href="{folder}{file}#sha256={hash_}">x</a>' for folder, file, hash_ in files)
    else:
        page = {
            "files": [{"filename": file, "url": folder + file, "hashes": {"sha256": h}} for folder, file, h in files]
        }
    index.hook = lambda request: request.reply(200, page, {"Content-Type": f"text/{form}"})
    assert tool.plan("12.1", "-c", "nccl@2.2") == {"nccl": "2.2"}
    assert "malformed links" in tool.said


def test_a_broken_docker_config_is_named_and_gets_no_hint_about_the_registry(tool, front, repo):
    front.hook = lambda request: request.reply(401, "", {"WWW-Authenticate": 'Basic realm="r"'})
    config = tool.write(tool.home / ".docker/config.json", '{"auths": ')
    said = tool.fails("build", *IMAGE, "--push", "-t", f"{front.host}/{repo}:1")
    assert f"{config}: not valid JSON" in said
    assert "hint" not in said


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("CUDALAYER_INDEX_URL", "nonsense", "build 12.1 --base scratch"),
        ("CUDALAYER_DEBIAN_MIRROR", "nonsense", "build 12.1"),
        ("CUDALAYER_FIND_LINKS", "nowhere", "plan 12.1"),
        ("CUDALAYER_SPECS", "nowhere", "list"),
        ("CUDALAYER_JOBS", "0", "list"),
        ("CUDALAYER_OFFLINE", "1", "build 12.1"),
        ("CUDALAYER_CACHE_DIR", "/dev/null/cache", "build 12.1"),
        ("XDG_CACHE_HOME", "/dev/null", "build 12.1"),
        ("CUDA_COMPONENTS", "cudn", "plan 12.1"),
        ("CUDA_COMPONENTS", "cudnn@1.0", "plan 12.1"),
        ("CUDA_PLATFORM", "sparc", "list 12.1"),
        ("CUDA_PLATFORM", "windows-x64", "plan 12.1"),
        ("CUDA_HOME", "nowhere", "path lib"),
        ("PIP_CERT", "nowhere.pem", "build 12.1 --base scratch --index-url https://127.0.0.1:9"),
        ("SSL_CERT_FILE", "nowhere.pem", "build 12.1 --base scratch --index-url https://127.0.0.1:9"),
    ],
)
def test_an_error_names_the_variable(tool, variable, value, words):
    process = tool.start(*words.split(), env={variable: value})
    assert variable in process.communicate()[1]
    assert process.returncode in (1, 2)


def test_an_error_names_the_specs_line(tool):
    tool.write("s.toml", 'cuda = "12.1"\ncomponents = ["cudn"]')
    assert "s.toml:2: unknown component 'cudn'" in tool.refuses("plan", "s.toml")


def test_a_rate_limit_is_waited_out_beyond_the_retries(tool, index):
    until = time.monotonic() + 9  # five retries end within 8 s
    index.hook = lambda request: request.matches("libc6") and time.monotonic() < until and request.reply(429)
    tool("build", "12.1", "-c", "runtime")
    assert len(index.seen("libc6")) > 6


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_a_refresh_token_follows_no_redirect_to_another_origin(tool, front, repo, status):
    def guard(request):
        if request.matches("/token"):
            request.reply(status, "", {"Location": other.url + "/token"})
        else:
            request.reply(401, "", {"WWW-Authenticate": f'Bearer realm="{front.url}/token"'})

    front.hook = guard
    env = {"DOCKER_AUTH_CONFIG": json.dumps({"auths": {front.host: {"identitytoken": "refresh"}}})}
    with Server() as other:
        said = tool.fails("build", *IMAGE, "--push", "-t", f"{front.host}/{repo}:1", env=env)
        assert "the login is not sent to another origin" in said
        assert other.log == []


@pytest.mark.parametrize("entry", ["machine 127.0.0.1", "default"])
def test_a_netrc_login_follows_no_redirect_to_another_origin(tool, index, entry):
    (tool.home / ".netrc").write_text(f"{entry} login ada password made-up\n")
    with Server(lambda request: request.reply(302, "", {"Location": index.url + request.path})) as gate:
        tool.plan("12.1", "-c", "cudnn@9.10.2.21", "--index-url", gate.url + "/simple")
        assert [headers["Authorization"] for headers in gate.headers] == ["Basic " + LOGIN]
    assert [headers["Authorization"] for headers in index.headers] == [None]
