"""Docker Hub counts each GET of a manifest as a pull, and no HEAD. It answers 429 once the pulls are used up."""

import json
import shutil

import pytest
from support.images import OCI, digest_of, put, toy_base, write_index, write_layout
from support.registry import basic, push_layout
from support.system import run

IMAGE = ("12.1", "--components", "runtime")
PULL = "^GET .*/manifests/"
WORDS = {"errors": [{"code": "TOOMANYREQUESTS", "message": "You have reached your unauthenticated pull rate limit."}]}
HEADER = {"RateLimit-Remaining": "0;w=21600"}


def limit(front, pattern=PULL, body=WORDS, headers=HEADER):
    front.log.clear()
    front.hook = lambda request: request.matches(pattern) and request.reply(429, body, headers)


@pytest.fixture
def move_tag(tmp_path, registry):
    def move_tag():
        write_layout(tmp_path / "newer", [toy_base(more={"newer": b""})])
        push_layout(tmp_path / "newer", f"{registry.host}/os/base:1")

    return move_tag


@pytest.fixture
def two_platforms(tmp_path, registry, front, repo):
    layout, entries = tmp_path / "two", []
    for arch in ("amd64", "arm64"):
        image = write_layout(layout, [toy_base()], {"architecture": arch})
        entries.append(image | {"platform": {"os": "linux", "architecture": arch}})
    index = {"schemaVersion": 2, "mediaType": OCI + "index.v1+json", "manifests": entries}
    write_index(layout, put(layout, "index.v1+json", index))
    run("skopeo", "copy", "--all", "--dest-tls-verify=false", f"oci:{layout}", f"docker://{registry.host}/{repo}:1")
    return f"{front.host}/{repo}:1"


@pytest.mark.parametrize("kind", ["base", "two_platforms"])
def test_a_cached_base_costs_one_head_and_no_pull(tool, front, request, kind):
    base = request.getfixturevalue(kind)
    digest = tool.digest(*IMAGE, "--base", base)
    assert not front.seen("^HEAD")
    limit(front)
    assert tool.digest(*IMAGE, "--base", base) == digest
    assert [line.split()[0] for line in front.seen("/manifests/")] == ["HEAD"]


def test_another_platform_of_a_cached_index_costs_only_its_own_manifest(tool, front, two_platforms):
    tool("inspect", two_platforms, "--platform=amd64")
    front.log.clear()
    assert "linux/arm64" in tool("inspect", two_platforms, "--platform=arm64")
    assert len(front.seen(PULL)) == len(front.seen(PULL + "sha256:")) == 1


@pytest.mark.parametrize("head", ["true", "no digest", "odd digest", "reset", 403, 404, 405, 429, 500])
def test_a_moved_tag_is_noticed_whatever_head_gets(tool, front, base, move_tag, head):
    def bend(request):
        if not request.matches("^HEAD .*/manifests/") or head == "true":
            return
        if head == "reset":
            request.reset()
        elif isinstance(head, int):
            request.reply(head)
        else:
            request.reply(200, headers={"Docker-Content-Digest": "sha256:odd"} if head == "odd digest" else {})

    front.hook = bend
    first = tool.digest(*IMAGE, "--base", base)
    assert tool.digest(*IMAGE, "--base", base) == first
    move_tag()
    moved = tool.digest(*IMAGE, "--base", base)
    assert front.seen("^HEAD")
    assert "trying again" not in tool.said
    assert first != moved == tool.digest(*IMAGE, "--base", base, "--offline")


def test_a_manifest_that_left_the_cache_is_pulled_again(tool, base):
    digest = tool.digest(*IMAGE, "--base", base)
    shutil.rmtree(tool.cache / "v1/manifests")
    assert tool.digest(*IMAGE, "--base", base) == digest


@pytest.mark.parametrize(("body", "headers"), [(WORDS, {}), (b"", HEADER)], ids=["words", "header"])
def test_the_pull_limit_is_not_waited_out(tool, front, base, body, headers):
    limit(front, body=body, headers=headers)
    said = tool.fails("build", *IMAGE, "--base", base)
    assert f"lasts for hours; run `docker login {front.host}`, or try again later\n" in said
    assert len(front.seen(PULL)) == 1


@pytest.mark.parametrize("left", ["0;w=60", "76;w=21600"])
def test_a_short_limit_is_waited_out(tool, front, base, left):
    answer = (429, {"errors": [{"code": "TOOMANYREQUESTS"}]}, {"RateLimit-Remaining": left})
    front.hook = lambda request: request.matches(PULL) and len(front.seen(PULL)) < 3 and request.reply(*answer)
    tool("inspect", base)


def test_a_user_who_is_logged_in_is_not_told_to_log_in(tool, front, base):
    tool.env["DOCKER_AUTH_CONFIG"] = json.dumps({"auths": {front.host: {"auth": basic("ada", "secret")}}})
    limit(front)
    assert "lasts for hours; try again later\n" in tool.fails("inspect", base)


@pytest.mark.parametrize("limited", [PULL, "/manifests/", ""], ids=["get", "head too", "everything"])
def test_the_ways_to_a_cached_base_are_named_and_work(tool, front, registry, base, move_tag, limited):
    digest = tool.digest(*IMAGE, "--base", base)
    tool("lock", *IMAGE, "--base", base, "-o", "a.lock")
    pin = "@" + digest_of(registry.get("os/base/manifests/1"))
    move_tag()
    limit(front, limited)
    said = tool.fails("build", *IMAGE, "--base", base, "--retries=0")
    assert f"pass --offline, or pin it with a lock or by adding {pin} to its name" in said
    front.log.clear()
    assert tool.digest(*IMAGE, "--base", base, "--offline") == tool.digest("--lock=a.lock") == digest
    tool("build", *IMAGE, "--base", base + pin)
    assert front.log == []


def test_offline_is_not_named_where_the_layers_are_not_cached(tool, front, base):
    tool("inspect", base)
    limit(front, "/manifests/")
    said = tool.fails("build", *IMAGE, "--base", base)
    assert "pin it" in said
    assert "--offline" not in said


@pytest.mark.parametrize("limited", [PULL, "/manifests/"], ids=["get", "head too"])
def test_an_index_without_its_image_is_no_cached_base(tool, front, two_platforms, limited):
    for pattern in (PULL + "sha256:", limited):
        limit(front, pattern)
        assert tool.fails("build", *IMAGE, "--base", two_platforms).endswith("or try again later\n")
