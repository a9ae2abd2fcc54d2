"""The habits of real registries. A front bends one habit of docker-registry at a time."""

import email.utils
import json
import os
import re
import threading
import time
from urllib.parse import urlsplit

import pytest
from support import toy
from support.images import digest_of
from support.registry import Registry, uploaded
from support.servers import Front, Server

IMAGE = ("12.1", "--components", "runtime,cudnn")


@pytest.fixture
def push(tool, front, registry, repo):
    """Pushes through the front, and checks that the registry then holds the whole image."""

    def push(*words):
        digest = tool.digest(*IMAGE, "--push", "-t", f"{front.host}/{repo}:1", *words)
        assert digest_of(registry.get(f"{repo}/manifests/1")) == digest
        manifest = registry.manifest(repo, "1")
        for blob in manifest.get("layers", []):
            assert digest_of(registry.get(f"{repo}/blobs/{blob['digest']}")) == blob["digest"]
        return digest

    return push


@pytest.fixture
def refused(tool, front, repo):
    return lambda *words: tool.fails("build", *IMAGE, "--push", "-t", f"{front.host}/{repo}:1", "--retries=1", *words)


def test_blobs_then_manifests_then_tags(tool, front, registry, repo):
    out = tool(
        "build", *IMAGE, "--push", "--platform=amd64,arm64", "--no-sbom", env={"CUDALAYER_REPO": f"{front.host}/{repo}"}
    )
    tag = re.fullmatch(rf"{front.host}/{repo}:(12.1-runtime-cudnn-\w+)@sha256:\w+\n", out)[1]
    puts = ["blob" if "/blobs/" in line else line.rpartition("/")[2][:7] for line in front.seen("^PUT")]
    assert puts == ["blob"] * 14 + ["sha256:"] * 3 + [tag[:7]]
    assert [m["platform"]["architecture"] for m in registry.manifest(repo, tag)["manifests"]] == ["amd64", "arm64"]


def test_a_relative_location_with_a_query(tool, tmp_path):
    with Registry(tmp_path / "relative", relative=True) as registry:
        digest = tool.digest(*IMAGE, "--push", "-t", f"{registry.host}/a/b:1")
        assert digest_of(registry.get("a/b/manifests/1")) == digest


def test_a_location_on_another_host_is_used_byte_for_byte(push, front, registry):
    with Front(registry.host) as other:

        def move(request):
            if request.matches("^POST"):
                status, body, headers = front.ask(request)
                location = headers["Location"].replace(front.host, other.host) + "&sig=a%2fB+c"
                request.reply(status, body, headers | {"Location": location})

        front.hook = move
        push()
        assert other.seen(r"^PATCH .*&sig=a%2fB\+c$")
        assert not front.seen("^PATCH")


@pytest.mark.parametrize("status", [201, 202, 401, 403])
def test_a_base_is_mounted_or_else_uploaded(push, front, base, status):
    def refuse(request):
        if "mount" in request.query and status != 201:
            plain = front.ask(request, path=urlsplit(request.path).path)
            request.reply(*(plain if status == 202 else (status,)))

    front.hook = refuse
    push("--base", base, "--no-sbom")
    assert front.seen("mount=.*from=os%2Fbase")
    assert len(front.seen("^PATCH")) == (6 if status == 201 else 7)


def test_layers_are_mounted_from_where_they_were_seen(push, tool, front, index):
    tool("build", *IMAGE, "--push", "-t", f"{front.host}/earlier:1")
    for path in (tool.cache / "v1/files").iterdir():
        path.unlink()
    index.log.clear()
    front.log.clear()
    push("--no-sbom")
    assert (index.log, front.seen("^PATCH")) == ([], [])


@pytest.mark.parametrize("status", [201, 204])
def test_any_2xx_for_a_patch_and_a_stale_range(push, front, status):
    def ecr(request):
        if request.matches("^PATCH") and "Content-Range" not in request.headers and len(request.body()) > 1e6:
            request.reply(413)
        elif request.matches("^PATCH"):
            _, _, headers = front.ask(request)
            request.reply(status, b"", headers | {"Range": "0-0"})

    front.hook = ecr
    push()
    assert any(not h.get("Content-Range", "0").startswith("0") for h in front.headers)


@pytest.mark.parametrize(("status", "above"), [(416, 4 << 20), (405, 0)], ids=["ghcr", "google"])
def test_a_refused_patch_becomes_a_whole_body_put(push, front, status, above):
    front.hook = lambda request: request.matches("^PATCH") and len(request.body()) > above and request.reply(status)
    push()
    sizes = [int(h["Content-Length"]) for line, h in zip(front.log, front.headers, strict=True) if line[:3] == "PUT"]
    assert max(sizes) > 6_000_000


@pytest.mark.parametrize("how", ["413", "cut"])
def test_a_capped_request_becomes_chunks(push, front, how):
    least, sizes = 2_500_000, []

    def cap(request):
        if request.matches("^POST"):
            status, body, headers = front.ask(request)
            request.reply(status, body, headers | {"OCI-Chunk-Min-Length": least})
        elif how == "413" and len(request.body()) > 3_000_000:
            request.reply(413)
        elif how == "cut" and len(request.body()) > 9_000_000:
            request.reset()
        elif request.headers.get("Content-Range", "").startswith("0-"):
            sizes.append(len(request.body()))

    front.hook = cap
    push()
    assert max(sizes) == (least if how == "413" else 8 << 20)


@pytest.mark.parametrize("first", ["cut", "416"])
def test_a_chunk_that_gets_416_is_made_smaller(push, front, first):
    """GHCR on a slow line, which ends a long request. It may refuse a large PATCH before that."""

    def ghcr(request):
        size = len(request.body())
        is_refused = request.command == "PATCH" and size > 4 << 20
        if size > 9_000_000 and not (is_refused and first == "416"):
            request.reset()
        elif is_refused:
            request.reply(416)

    front.hook = ghcr
    push()
    assert f"0-{(2 << 20) - 1}" in [h["Content-Range"] for h in front.headers]


def test_a_registry_that_takes_no_chunks_gets_a_whole_body_again(push, front):
    def refuse(request):
        if request.matches("^PATCH"):
            request.reply(416)
        elif len(request.body()) > 9_000_000 and not any(h["Content-Range"] for h in front.headers):
            request.reset()

    front.hook = refuse
    push("--jobs=1")
    assert f"0-{(128 << 10) - 1}" in [h["Content-Range"] for h in front.headers]


def test_uploads_that_are_refused_together_lower_the_chunk_size_once(tool, front, repo, tmp_path):
    together, names = threading.Barrier(4, timeout=60), ("runtime", "nvrtc", "cublas", "nccl")
    for name in names:
        toy.write_component(tmp_path / "wheels", name, "12.1.99", extra={f"nvidia/{name}/{name}": os.urandom(3 << 20)})

    def cap(request):
        if len(request.body()) > 1 << 20:
            together.wait()
            request.reply(413)

    front.hook = cap
    components = ",".join(f"{name}@12.1.99" for name in names)
    tool("build", "12.1", "-c", components, "--base=scratch", "--push", "-t", f"{front.host}/{repo}:1")
    assert "0-524287" in [h["Content-Range"] for h in front.headers]


def test_a_failed_verify_leaves_the_cache_whole(tool, front, registry, base):
    digest = tool.digest(*IMAGE, "--base", base)
    layer = registry.manifest("os/base", "1")["layers"][0]["digest"]
    front.hook = lambda request: layer in request.path and request.reply(503)
    assert "503" in tool.fails("verify", base, "--retries=0")
    assert tool.digest(*IMAGE, "--base", base, "--offline") == digest
    assert os.listdir(tool.cache / "v1/scratch") == []


def test_a_lost_chunk_is_resumed(push, front):
    lost = []

    def lose(request):
        span = request.headers.get("Content-Range")
        if request.matches("^PATCH") and not span and len(request.body()) > 9_000_000:
            request.reply(413)
        elif span and not span.startswith("0-") and not lost:
            lost.append(span)
            request.reply(502)

    front.hook = lose
    push()
    assert [h["Content-Range"] for h in front.headers].count(lost[0]) == 2
    assert front.seen("^GET .*/uploads/")


@pytest.mark.parametrize("fault", [408, 429, 500, 503, "reset"])
def test_each_kind_of_request_is_tried_again(push, front, fault):
    failed = set()

    def once(request):
        kind = (request.command, "manifests" in request.path)
        if kind not in failed:
            failed.add(kind)
            request.reset() if fault == "reset" else request.reply(fault)

    front.hook = once
    push()
    assert {"GET", "POST", "PATCH", "PUT", "HEAD"} <= {method for method, _ in failed}


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_retry_after_is_kept(push, front, form):
    times = []

    def busy(request):
        if request.matches("^PUT .*/manifests/1$"):
            times.append(time.monotonic())
            if len(times) == 1:
                date = email.utils.formatdate(time.time() + 3, usegmt=True)
                request.reply(429, headers={"Retry-After": 2 if form == "seconds" else date})

    front.hook = busy
    push()
    assert times[1] - times[0] > 1.9


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ((403, "<html>Forbidden</html>"), "403.*docker login"),
        ((404, ""), "404.*created first"),
        ((502, "<html>"), "502.*try again later"),
        (None, "repository exists"),
    ],
)
def test_a_bare_error_still_gets_its_likely_cause(refused, front, index, repo, answer, expected):
    front.hook = lambda request: request.matches("^POST") and (request.reply(*answer) if answer else request.reset())
    assert re.search(f"{front.host}/{repo}.*{expected}", refused(), re.S)
    assert index.downloads() == []


def test_immutable_tags_and_403_for_what_is_absent(push, refused, front):
    def artifactory(request):
        if request.matches("^HEAD .*/manifests/") and front.ask(request)[0] == 404:
            request.reply(403)
        elif request.matches("^PUT .*/manifests/1$") and tagged:
            request.reply(400, {"errors": [{"code": "TAG_INVALID", "message": "the tag is immutable"}]})

    tagged = False
    front.hook = artifactory
    digest = push()
    tagged = True
    assert push() == digest
    assert "the tag is immutable and points at another image" in refused("--env", "A=1")


def test_docker_format_for_a_registry_that_refuses_oci_and_indexes(push, refused, front, registry, repo, base):
    plain = "application/vnd.docker.distribution.manifest.v2+json"
    front.hook = lambda r: r.matches("^PUT .*/manifests/") and r.headers["Content-Type"] != plain and r.reply(415)
    assert "--format docker" in refused()
    push("--format", "docker", "--base", base)
    assert "vnd.oci" not in json.dumps(registry.manifest(repo, "1"))


def test_the_sbom_goes_under_the_fallback_tag_once(push, tool, front, registry, repo):
    digest = push("--no-sbom")
    assert push() == push() == digest
    (entry,) = registry.manifest(repo, digest.replace(":", "-"))["manifests"]
    artifact = registry.manifest(repo, entry["digest"])
    assert (entry["artifactType"], artifact["subject"]["digest"]) == ("application/spdx+json", digest)
    assert registry.get(f"{repo}/blobs/{artifact['layers'][0]['digest']}").decode() == tool(
        "sbom", f"{front.host}/{repo}:1"
    )


def test_the_referrers_api_needs_no_fallback_tag(push, front):
    kind = "application/vnd.oci.image.index.v1+json"
    front.hook = lambda r: r.matches("/referrers/") and r.reply(200, {"manifests": []}, {"Content-Type": kind})
    push()
    assert len(front.seen("^PUT .*/manifests/sha256:")) == 2
    assert not front.seen("/manifests/sha256-")


def test_a_fallback_tag_that_holds_an_image_is_left_alone(push, tool, front, registry, repo):
    tag = push("--no-sbom").replace(":", "-")
    other = tool.digest("12.1", "-c", "nccl", "--push", "-t", f"{front.host}/{repo}:{tag}")
    push()
    assert "warning: the image is pushed, but its SBOM is not attached" in tool.said
    assert digest_of(registry.get(f"{repo}/manifests/{tag}")) == other


def test_a_refused_sbom_is_a_warning(push, tool, front):
    front.hook = lambda r: r.matches("^PUT .*/manifests/") and b"subject" in r.body() and r.reply(400)
    push()
    assert "SBOM is not attached" in tool.said


def test_a_manifest_without_a_type_goes_by_its_content_type(tool, front, base):
    def strip(request):
        if request.matches("^GET .*/manifests/1"):
            _, body, headers = front.ask(request)
            manifest = json.loads(body)
            del manifest["mediaType"]
            request.reply(200, manifest, {"Content-Type": headers["Content-Type"]})

    front.hook = strip
    assert tool.json("inspect", base)[0]["platform"] == "linux/amd64"


@pytest.mark.parametrize(("path", "cause"), [("manifests/1", "does not match its digest"), ("blobs/", "hash is wrong")])
def test_every_digest_of_a_base_is_checked(tool, front, base, path, cause):
    def change(request):
        if request.matches("^GET .*/" + path):
            status, body, headers = front.ask(request)
            request.reply(status, body[:-1] + b" ", headers)

    front.hook = change
    assert cause in tool.fails("build", *IMAGE, "--base", base)


def test_a_huge_manifest_is_refused(tool):
    with Server(lambda request: request.reply(200, b" " * 5_000_000 if "manifests" in request.path else b"")) as server:
        assert "over the limit of 4.2 MB" in tool.fails("inspect", f"{server.host}/a:1")


def test_plan_asks_the_registry_and_changes_nothing(push, tool, front, registry, repo):
    push()
    before = len(registry.requests())
    layers = tool.json("plan", *IMAGE, "-c", "nccl", "--push", "-t", f"{front.host}/{repo}:2")[0]["layers"]
    assert [layer["name"] for layer in layers if layer["transfer"]] == ["nccl 2.18.1"]
    assert uploaded(registry.requests()[before:]) == set()


def test_a_blob_that_another_client_is_pushing_too(push, front):
    unknown = {"errors": [{"code": "MANIFEST_BLOB_UNKNOWN"}]}
    front.hook = lambda r: (
        r.matches("^PUT .*/manifests/") and len(front.seen("^PUT .*/manifests/")) == 1 and r.reply(400, unknown)
    )
    push()
