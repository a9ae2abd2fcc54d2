"""Debian's docker-registry, with the private CA and the token service that a company would put around it."""

import base64
import json
import re
import socket
import subprocess
import time
import urllib.error
import urllib.request

from .servers import Server
from .system import run, wait_for

MANIFEST_TYPES = (
    "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, "
    "application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json"
)


class Certificates:
    def __init__(self, folder):
        self.ca, self.certificate, self.key = folder / "ca.crt", folder / "server.crt", folder / "server.key"
        new = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"]
        run(*new, "-subj", "/CN=Test CA", "-keyout", folder / "ca.key", "-out", self.ca)
        names = "subjectAltName=IP:127.0.0.1,DNS:registry.test,DNS:index.test"
        signed = ["-CA", self.ca, "-CAkey", folder / "ca.key", "-addext", names]
        run(*new, *signed, "-subj", "/CN=server", "-keyout", self.key, "-out", self.certificate)


class Registry:
    def __init__(self, folder, tls=None, auth=None, relative=False):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.host = f"127.0.0.1:{self.port}"
        self.storage = folder / "storage"
        self.access_log = folder / "access.log"
        config = {
            "version": 0.1,
            "log": {"level": "error"},
            "storage": {"filesystem": {"rootdirectory": str(self.storage)}, "delete": {"enabled": True}},
            "http": {"addr": self.host, "secret": "test", "relativeurls": relative},
        }
        if tls:
            config["http"]["tls"] = {"certificate": str(tls.certificate), "key": str(tls.key)}
        if auth:
            config["auth"] = auth
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "config.yml").write_text(json.dumps(config))
        with self.access_log.open("w") as log:
            command = ["docker-registry", "serve", folder / "config.yml"]
            self.process = subprocess.Popen(command, stdout=log, stderr=subprocess.DEVNULL)
        wait_for(lambda: socket.create_connection(("127.0.0.1", self.port)).close() is None)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def requests(self):
        """The registry's own log, as "METHOD PATH STATUS". It writes a line just after each reply."""
        time.sleep(0.1)
        return [" ".join(line) for line in re.findall(r'"(\w+) (\S+) HTTP/[\d.]+" (\d+)', self.access_log.read_text())]

    def get(self, path):
        request = urllib.request.Request(f"http://{self.host}/v2/{path}", headers={"Accept": MANIFEST_TYPES})
        try:
            with urllib.request.urlopen(request) as reply:
                return reply.read()
        except urllib.error.HTTPError as error:
            if error.code != 404:
                raise
            return None

    def manifest(self, repository, version):
        text = self.get(f"{repository}/manifests/{version}")
        return text and json.loads(text)


def push_layout(layout, reference):
    """With skopeo, so that a base gets there without cudalayer."""
    run("skopeo", "copy", "--dest-tls-verify=false", f"oci:{layout}", f"docker://{reference}")


def uploaded(requests):
    """The digests of the blobs that were sent."""
    found = (re.search(r"^PUT .*digest=sha256%3A(\w+).* 201$", line) for line in requests)
    return {"sha256:" + match[1] for match in found if match}


def basic(user, password):
    return base64.b64encode(f"{user}:{password}".encode()).decode()


class TokenService(Server):
    """Signs the tokens that docker-registry checks. The registry forgives a minute, so `life` is counted from there."""

    life = 300

    def __init__(self, certificates, user, password):
        super().__init__()
        self.certificates, self.login, self.issued = certificates, "Basic " + basic(user, password), []
        realm = {"realm": self.url + "/token", "service": "test", "issuer": "test"}
        self.config = {"token": {**realm, "rootcertbundle": str(certificates.certificate)}}

    def serve(self, request):
        if request.headers.get("Authorization") != self.login:
            return request.reply(401)
        scopes = [scope.split(":") for scope in request.query.get("scope", [])]
        access = [{"type": kind, "name": name, "actions": actions.split(",")} for kind, name, actions in scopes]
        now = int(time.time())
        claims = {"iss": "test", "aud": "test", "nbf": now - 99, "exp": now - 60 + self.life, "access": access}
        chain = "".join(self.certificates.certificate.read_text().splitlines()[1:-1])
        parts = [json.dumps(part).encode() for part in ({"typ": "JWT", "alg": "RS256", "x5c": [chain]}, claims)]
        signed = b".".join(base64.urlsafe_b64encode(part).rstrip(b"=") for part in parts)
        command = ["openssl", "dgst", "-sha256", "-sign", self.certificates.key]
        signature = subprocess.run(command, input=signed, capture_output=True, check=True).stdout
        self.issued.append((signed + b"." + base64.urlsafe_b64encode(signature).rstrip(b"=")).decode())
        request.reply(200, {"token": self.issued[-1]})
