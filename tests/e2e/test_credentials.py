"""Logins, tokens, TLS and proxies, and that no secret leaks."""

import json
import os
import re
import shutil
import socket
import threading
import time
from urllib.parse import parse_qs

import pytest
from support.registry import Registry, TokenService, basic
from support.servers import Front, Index, Server
from support.system import run, snapshot

IMAGE = ("12.1", "--components", "runtime,cudnn")
USER, SECRET = "ada", "s3cret:with-colon"


def log_in(tool, host, entry=None, **more):
    (tool.home / ".docker").mkdir(exist_ok=True)
    config = {"auths": {host: {"auth": basic(USER, SECRET)} if entry is None else entry}, **more}
    (tool.home / ".docker/config.json").write_text(json.dumps(config))


def assert_no_secret(tool, *secrets):
    kept = b"".join(v for folder in (tool.cwd, tool.cache) for v in snapshot(folder).values() if isinstance(v, bytes))
    for secret in (SECRET, basic(USER, SECRET), *secrets):
        assert secret not in tool.said
        assert secret.encode() not in kept


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, certificates):
    """docker-registry over TLS, with htpasswd."""
    folder = tmp_path_factory.mktemp("guarded")
    (folder / "users").write_text(run("htpasswd", "-nbB", "-C", "4", USER, SECRET))
    with Registry(folder, certificates, {"htpasswd": {"realm": "test", "path": str(folder / "users")}}) as registry:
        yield registry


@pytest.fixture
def push(tool, guarded, certificates, repo):
    tool.env["SSL_CERT_FILE"] = certificates.ca
    return ("build", "12.1", "-c", "runtime", "--base", "scratch", "--push", "-t", f"{guarded.host}/{repo}:1", "-v")


def test_a_private_ca_from_certs_d(tool, push, guarded, certificates):
    log_in(tool, guarded.host)
    del tool.env["SSL_CERT_FILE"]
    assert "for a private CA" in tool.fails(*push, "--retries=0")
    (tool.home / ".docker/certs.d" / guarded.host).mkdir(parents=True)
    shutil.copy(certificates.ca, tool.home / ".docker/certs.d" / guarded.host)
    tool(*push)
    assert_no_secret(tool)


def test_an_auth_error_says_where_the_credentials_came_from(tool, push, guarded, index):
    assert f"no credentials were found; run `docker login {guarded.host}`" in tool.fails(*push)
    log_in(tool, guarded.host, {"username": USER, "password": "wr0ng"})
    assert f"came from {tool.home}/.docker/config.json" in tool.fails(*push)
    assert_no_secret(tool, "wr0ng")
    assert index.downloads() == []


@pytest.mark.parametrize("place", ["DOCKER_AUTH_CONFIG", "REGISTRY_AUTH_FILE", "DOCKER_CONFIG", "XDG_RUNTIME_DIR"])
def test_each_place_for_credentials(tool, push, guarded, place):
    config = json.dumps({"auths": {"other.test": {}, f"https://{guarded.host}/v1/": {"auth": basic(USER, SECRET)}}})
    log_in(tool, guarded.host, {} if place == "XDG_RUNTIME_DIR" else {"auth": basic(USER, "outranked")})
    for name in ("config.json", "containers/auth.json"):
        tool.write(name, "\ufeff" + config + "\r\n")
    value = {"DOCKER_AUTH_CONFIG": config, "REGISTRY_AUTH_FILE": tool.cwd / "config.json"}.get(place, tool.cwd)
    assert tool(*push, env={place: value}).startswith(guarded.host)


def test_a_real_credential_helper(tool, push, guarded, tmp_path_factory):
    keys = tmp_path_factory.mktemp("gpg")
    env = {"PATH": tool.env["PATH"], "HOME": str(tool.home), "GNUPGHOME": str(keys)}
    try:
        run("gpg", "--batch", "--passphrase", "", "--quick-gen-key", "ada@example.test", "future-default", env=env)
        run("pass", "init", "ada@example.test", env=env)
        entry = json.dumps({"ServerURL": guarded.host, "Username": USER, "Secret": SECRET})
        run("docker-credential-pass", "store", input=entry, env=env)
        for config in ({"credsStore": "pass"}, {"credsStore": "absent", "credHelpers": {guarded.host: "pass"}}):
            log_in(tool, guarded.host, {}, **config)
            tool(*push, env=env)
            assert_no_secret(tool)
    finally:
        run("gpgconf", "--kill", "gpg-agent", env=env)


def test_tokens_that_expire_in_mid_push(tool, index, certificates, tmp_path):
    with TokenService(certificates, USER, SECRET) as tokens, Registry(tmp_path / "r", auth=tokens.config) as registry:
        tokens.life = 2
        index.hook = lambda request: request.matches(r"cudnn.*whl") and "Range" not in request.headers and time.sleep(3)
        log_in(tool, registry.host)
        tool("build", *IMAGE, "--push", "-t", f"{registry.host}/a/b:1", "-v", "--no-sbom")
        requests = registry.requests()
    assert [line for line in requests if "/a/b/" in line and line.endswith(" 401")]
    assert len([line for line in requests if line.startswith("PATCH") and line.endswith(" 202")]) == 7
    assert_no_secret(tool, *tokens.issued)


class Tokens(Server):
    """A token service, and the hook that makes a front ask for its tokens."""

    def __init__(self, front):
        super().__init__()
        self.valid, self.forms = {"Bearer t0"}, []
        self.challenge = f'Bearer realm="{self.url}/token"'
        front.hook = self.guard

    def guard(self, request):
        if request.headers.get("Authorization") not in self.valid:
            request.reply(401, headers={"WWW-Authenticate": self.challenge})

    def serve(self, request):
        self.forms.append(parse_qs(request.body().decode()))
        request.reply(200, {"access_token": max(self.valid).split()[1]})


def test_only_the_closing_put_is_repeated_and_the_first_realm_is_kept(tool, front, repo):
    with Tokens(front) as tokens, Server() as decoy:

        def expire(request):
            if request.matches("^PUT .*digest=") and "Bearer t0" in tokens.valid:
                tokens.valid, tokens.challenge = {"Bearer t1"}, f'Bearer realm="{decoy.url}",service="x"'
            tokens.guard(request)

        front.hook = expire
        tool("build", "12.1", "-c", "nccl", "--base=scratch", "--push", "-t", f"{front.host}/{repo}:1", "--no-sbom")
    assert (len(front.seen("^PATCH")), len(front.seen("^PUT .*digest="))) == (3, 4)
    assert (decoy.log, tokens.seen("service")) == ([], [])


class ShortTokens(Tokens):
    """Its tokens say that they last one second, and last two, so that a busy machine gets none refused."""

    def __init__(self, front):
        super().__init__(front)
        self.expiry, self.refused = {}, []

    def guard(self, request):
        if self.expiry.get(request.headers.get("Authorization"), 0) < time.monotonic():
            self.refused.append(request.command)
            request.reply(401, headers={"WWW-Authenticate": self.challenge})

    def serve(self, request):
        token = os.urandom(8).hex()
        self.expiry["Bearer " + token] = time.monotonic() + 2
        request.reply(200, {"token": token, "expires_in": 1})


def test_an_upload_takes_its_token_when_its_first_byte_is_ready(tool, index, front, repo):
    # With a lock and an empty cache, each wheel is first fetched while its layer is uploaded.
    tool("lock", *IMAGE, "-o", "a.lock")
    shutil.rmtree(tool.cache)
    index.hook = lambda request: request.matches(r"cudnn.*whl") and "Range" not in request.headers and time.sleep(3)
    with ShortTokens(front) as tokens:
        tool("build", "--lock=a.lock", "--push", "-t", f"{front.host}/{repo}:1")
    assert "PATCH" not in tokens.refused


def test_a_redirected_upload_takes_its_token_anew_and_keeps_it_from_storage(tool, front, registry, repo):
    with ShortTokens(front) as tokens, Front(registry.host) as storage:

        def redirect(request):
            tokens.guard(request)
            if request.answered or not request.matches("^PATCH"):
                return
            if "again" in request.query:
                request.reply(307, headers={"Location": storage.url + request.path})
            else:
                time.sleep(2.1 if len(front.seen("^PATCH")) == 1 else 0)
                request.reply(307, headers={"Location": request.path + "&again=1"})

        front.hook = redirect
        tool("build", "12.1", "-c", "nccl", "--base=scratch", "--push", "-t", f"{front.host}/{repo}:1")
    assert "PATCH" not in tokens.refused
    assert storage.seen("^PATCH")
    assert not any("Authorization" in headers for headers in storage.headers)


def test_an_identity_token_wins_and_is_posted(tool, front, repo):
    log_in(tool, front.host, {"auth": basic(USER, SECRET), "identitytoken": "refresh+me"})
    with Tokens(front) as tokens:
        tool("build", *IMAGE, "--push", "-t", f"{front.host}/{repo}:1", "-v")
    assert tokens.forms[0]["refresh_token"] == ["refresh+me"]
    assert tokens.forms[0]["scope"] == [f"repository:{repo}:pull,push"]
    assert_no_secret(tool, "refresh+me")


def test_no_token_for_a_mount_means_an_upload(tool, front, repo, base):
    with Tokens(front) as tokens:
        tokens.hook = lambda request: len(request.query.get("scope", [])) > 1 and request.reply(403)
        tool("build", *IMAGE, "--base", base, "--push", "-t", f"{front.host}/{repo}:1", "--no-sbom")
    assert tokens.seen("scope=.*scope=")
    assert len(front.seen("^PATCH")) == 7


def test_a_failing_helper_does_not_block_a_public_pull(tool, front, base):
    log_in(tool, front.host, {}, credsStore="absent")
    with Tokens(front):
        assert "linux/amd64" in tool("inspect", base)


def test_settings_that_cannot_be_read_are_passed_over(tool, front, base, frameworks):
    log_in(tool, front.host)
    tool.env["PIP_CONFIG_FILE"] = tool.write("pip.conf", "[global]\n")
    for path in (tool.home / ".docker/config.json", tool.cwd / "pip.conf"):
        path.chmod(0)
    words = ["plan", "--for", "blaze", "--base", base]
    if os.getuid() == 0:
        words, tool.binary = ["--bounding-set=-dac_override,-dac_read_search", tool.binary, *words], "setpriv"
    with Tokens(front):
        assert "cudnn" in tool(*words)


def test_blob_storage_gets_no_credentials_and_its_signature_stays_secret(tool, front, registry, base):
    log_in(tool, front.host)
    with Front(registry.host) as storage:

        def redirect(request):
            if request.headers.get("Authorization") != "Basic " + basic(USER, SECRET):
                request.reply(401, headers={"WWW-Authenticate": 'Basic realm="ecr"'})
            elif request.matches("^GET .*/blobs/"):
                request.reply(307, headers={"Location": f"{storage.url}{request.path}?Signature=s1gned"})

        front.hook = redirect
        storage.hook = lambda request: request.reply(500)
        tool.fails("lock", *IMAGE, "--base", base, "-v", "--retries=1")
        assert_no_secret(tool, "s1gned")
        storage.hook = lambda request: None
        tool("lock", *IMAGE, "--base", base, "-v")
        assert storage.log
        assert not any("Authorization" in headers for headers in storage.headers)
    assert_no_secret(tool, "s1gned")


def test_no_login_goes_to_a_plain_realm_of_a_tls_registry(tool, registry, certificates):
    with Front(registry.host, tls=certificates) as front, Tokens(front) as tokens:
        log_in(tool, front.host)
        said = tool.fails("inspect", f"{front.host}/a:1", env={"SSL_CERT_FILE": certificates.ca})
    assert "without TLS" in said
    assert tokens.log == []


def tunnel_to(port):
    """A proxy's hook that takes every CONNECT to one loopback port, so that no name is ever looked up."""

    def pump(source, target):
        try:
            while data := source.recv(65536):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)
        except OSError:
            pass

    def hook(request):
        if request.command == "CONNECT":
            request.start(200, 0, {})
            request.close_connection = True
            with socket.create_connection(("127.0.0.1", port)) as upstream:
                threading.Thread(target=pump, args=(request.connection, upstream), daemon=True).start()
                pump(upstream, request.connection)

    return hook


def test_a_proxy_and_one_origin_for_host_and_host_443(tool, guarded, certificates, repo):
    log_in(tool, "registry.test:443")
    with Server(tunnel_to(guarded.port)) as proxy:
        env = {"HTTPS_PROXY": f"http://me:pr0xy@{proxy.host}", "SSL_CERT_FILE": certificates.ca}
        tool("build", *IMAGE, "--push", "-t", f"registry.test/{repo}:1", "-v", env=env)
    assert set(proxy.log) == {"CONNECT registry.test:443"}
    assert_no_secret(tool, "pr0xy")


def test_plain_http_only_where_the_user_names_the_host(tool, registry, repo):
    with Front(registry.host, hook=tunnel_to(registry.port)) as proxy:
        env = {"HTTPS_PROXY": proxy.url, "HTTP_PROXY": proxy.url}
        words = ("build", *IMAGE, "--push", "-t", f"registry.test/{repo}:1", "--retries=0")
        assert "--insecure-registry" in tool.fails(*words, env=env)
        assert set(proxy.log) == {"CONNECT registry.test:443"}
        tool(*words, "--insecure-registry", "registry.test", env=env)
    assert registry.manifest(repo, "1")


@pytest.mark.parametrize("how", ["url", "netrc"])
def test_an_index_behind_a_password_and_a_private_ca(tool, index, certificates, how):
    def guard(request):
        if request.headers.get("Authorization") != "Basic " + basic(USER, SECRET):
            request.reply(401)

    with Index(*index.folders, hook=guard, tls=certificates) as private:
        env = {
            "CUDALAYER_INDEX_URL": private.simple,
            "PIP_CERT" if how == "url" else "REQUESTS_CA_BUNDLE": certificates.ca,
        }
        assert re.search("401.*UV_INDEX_NAME_PASSWORD", tool.fails("lock", *IMAGE, env=env), re.S)
        if how == "url":
            env["CUDALAYER_INDEX_URL"] = private.simple.replace("//", f"//{USER}:{SECRET.replace(':', '%3A')}@")
        else:
            (tool.home / ".netrc").write_text(f"machine 127.0.0.1 login {USER} password {SECRET}\n")
        for words in (("lock", *IMAGE), ("build", "--lock", "cudalayer.lock")):
            tool(*words, "-v", env=env)
            assert_no_secret(tool, "with-colon")
        tool.refuses("build", "12.1", "-c", "cudnn@1", env=env)
        assert_no_secret(tool, "with-colon")
    assert "127.0.0.1" not in (tool.cwd / "cudalayer.lock").read_text()
