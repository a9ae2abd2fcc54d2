"""A 2xx reply counts only where it is what was asked for."""

import json

import pytest
from support import toy
from support.images import digest_of
from support.servers import LOGIN_PAGE, Server, metadata_of
from support.toy import OLD

IMAGE = ("12.1", "--components", "runtime", "--base", "scratch")


@pytest.fixture
def push(front, repo):
    return ("build", *IMAGE, "--push", "-t", f"{front.host}/{repo}:1", "--retries=0")


def on(pattern, *reply, times=999):
    """A hook that answers the first few requests that match."""
    hits = []

    def hook(request):
        if request.matches(pattern) and len(hits) < times:
            hits.append(request.line)
            request.reply(*reply)

    return hook


@pytest.mark.parametrize(
    "pattern", ["", "^HEAD .*/blobs/", "^POST", "^PATCH", "^PUT .*/blobs/", "^PUT .*/manifests/1$", "/manifests/"]
)
def test_a_login_page_is_no_push(tool, push, front, registry, repo, pattern):
    front.hook = on(pattern, *LOGIN_PAGE)
    assert "this looks like a login page" in tool.fails(*push)
    assert registry.manifest(repo, "1") is None


@pytest.mark.parametrize("reply", [(200,), (201,), (200, "{}")])
@pytest.mark.parametrize("pattern", ["", "^PUT .*/blobs/", "^PUT .*/manifests/1$"])
def test_a_bare_success_is_no_push(tool, push, front, registry, repo, pattern, reply):
    front.hook = on(pattern, *reply)
    tool.fails(*push)
    assert registry.manifest(repo, "1") is None


def test_a_registry_may_label_its_empty_replies_as_html(tool, push, front):
    def quay(request):
        status, body, headers = front.ask(request)
        request.reply(status, body, headers | ({} if body and "/manifests/" in request.path else LOGIN_PAGE[2]))

    front.hook = quay
    assert tool(*push) == tool(*push)


def test_a_login_page_is_no_token_and_no_manifest(tool, push, front, base):
    with Server(lambda request: request.reply(*LOGIN_PAGE)) as tokens:
        front.hook = on("", 401, "", {"WWW-Authenticate": f'Bearer realm="{tokens.url}/token"'})
        assert "not with a token: this looks like a login page" in tool.fails(*push)
    front.hook = on("/manifests/", 200, {"signed_in": False})
    assert "not with a manifest" in tool.fails("inspect", base)
    assert not list(tool.cache.glob("v1/manifests/*"))


def damaging(front, times):
    """Changes a word in the first few manifests that are put under the tag and carry the second release's config."""
    hits = []

    def hook(request):
        if request.matches("^PUT .*/manifests/1$") and len(hits) < times and request.body() != hook.spared:
            hits.append(True)
            request.reply(*front.ask(request, body=request.body().replace(b"CUDA", b"CUBA")))

    hook.spared = None
    return hook


def test_a_damaged_manifest_is_sent_again(tool, push, front, registry, repo):
    front.hook = damaging(front, 1)
    assert tool(*push).endswith(digest_of(registry.get(f"{repo}/manifests/1")) + "\n")


@pytest.mark.parametrize("pushed_before", [True, False])
def test_a_tag_is_not_left_on_a_damaged_manifest(tool, push, front, registry, repo, pushed_before):
    if pushed_before:
        tool(*push)
    before = registry.get(f"{repo}/manifests/1")
    front.hook = damaging(front, 99)
    front.hook.spared = before
    assert "reads back as" in tool.fails(*push, "--label", "release=2")
    assert registry.get(f"{repo}/manifests/1") == before


@pytest.mark.usefixtures("frameworks")
@pytest.mark.parametrize("kind", ["text/html", "application/json"])
def test_a_login_page_is_no_project_and_is_not_cached(tool, index, kind):
    assert tool.plan("--for", "blaze==1.0") == OLD
    index.hook = on("/simple/blaze", *LOGIN_PAGE[:2], {"Content-Type": kind})
    assert "this looks like a login page" in tool.fails("plan", "--for", "blaze==1.0")
    assert tool.plan("--for", "blaze==1.0", "--offline") == OLD


@pytest.mark.parametrize("page", ["<html><body></body></html>", "<h1>Links for nothing</h1>"])
def test_a_project_may_have_no_files(tool, index, page):
    index.hook = on("/simple/", 200, page, {"Content-Type": "text/html"})
    assert "no wheel of nothing" in tool.fails("plan", "--for", "nothing")


@pytest.mark.usefixtures("frameworks")
@pytest.mark.parametrize("hashed", [True, False])
def test_metadata_that_is_cut_short_is_not_used(tool, index, hashed):
    def cut(request):
        if request.matches(r"blaze.*\.metadata"):
            whole = metadata_of(index.file(request))
            request.reply(200, whole[: whole.index(b"Requires-Dist: nvidia-cudnn")])
        elif request.matches("/simple/blaze/") and not hashed:
            file = {"filename": "blaze-1.0-py3-none-any.whl", "url": "/files/blaze-1.0-py3-none-any.whl"}
            request.reply(200, json.dumps({"files": [file | {"core-metadata": True}]}), {"Content-Type": "a/json"})

    index.hook = cut
    assert tool.plan("--for", "blaze==1.0") == OLD
    assert index.seen(r"blaze.*\.metadata")


@pytest.mark.parametrize("file", ["runtime.*whl", "libc6.*deb"])
@pytest.mark.parametrize("fault", ["other bytes", "login page"])
def test_a_wrong_download_is_fetched_once_more(tool, index, tmp_path, file, fault):
    def spoil(times):
        def hook(request):
            if request.matches("^GET .*" + file) and len(index.seen("^GET .*" + file)) <= times:
                other = (200, bytes(index.file(request).stat().st_size))
                request.reply(*(LOGIN_PAGE if fault == "login page" else other))

        index.log.clear()
        index.hook = hook

    image = ("12.1", "-c", "runtime")
    digest = tool.digest(*image, "--cache-dir", tmp_path / "other")
    spoil(99)
    assert ("login page" if fault == "login page" else "its hash is wrong") in tool.fails("build", *image)
    assert len(index.seen("^GET .*" + file)) == 2
    spoil(1)
    assert tool.digest(*image) == digest


def test_verify_fetches_a_damaged_layer_once_more(tool, push, front, registry, repo):
    tool(*push)
    layer = registry.manifest(repo, "1")["layers"][0]
    front.hook = on("^GET .*" + layer["digest"], 200, bytes(layer["size"]), times=1)
    findings = tool.json("verify", f"{front.host}/{repo}:1", status=1)[0]["findings"]
    assert [finding["code"] for finding in findings] == ["not-loadable"]  # a toy's library is no ELF file


def test_an_engine_that_reads_nothing_has_loaded_nothing(tool, tmp_path):
    engine = tool.write("engine", "#!/bin/sh\nexit 0\n")
    engine.chmod(0o755)
    said = tool.fails("build", toy.TOOLKIT, "-c", "cublas", "--base=scratch", "--load", "--engine", engine)
    assert "ended before it had the whole image" in said
