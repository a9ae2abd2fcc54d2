"""Loopback HTTP servers that log each request and can be told to misbehave."""

import hashlib
import http.client
import http.server
import json
import re
import socket
import ssl
import struct
import threading
import zipfile
from functools import cache
from pathlib import Path
from urllib.parse import parse_qs, quote, unquote, urlsplit


class Request(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        self.line = f"{self.command} {self.path}"
        self.query = parse_qs(urlsplit(self.path).query)
        self.answered = False
        self.read = None
        owner = self.server.owner
        owner.log.append(self.line)
        owner.headers.append(self.headers)
        owner.hook(self)
        if not self.answered:
            owner.serve(self)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_CONNECT = serve

    def log_message(self, *_):
        pass

    def matches(self, pattern):
        return re.search(pattern, self.line) is not None

    def body(self):
        if self.read is None and self.headers.get("Transfer-Encoding") == "chunked":
            parts = []
            while size := int(self.rfile.readline(), 16):
                parts.append(self.rfile.read(size + 2)[:-2])
            self.rfile.readline()
            self.read = b"".join(parts)
        elif self.read is None:
            self.read = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        return self.read

    def start(self, status, length, headers):
        self.answered = True
        self.send_response_only(status)
        for name, value in {"Content-Length": length, **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def reply(self, status, body=b"", headers=()):
        self.body()
        body = body if isinstance(body, bytes) else (body if isinstance(body, str) else json.dumps(body)).encode()
        self.start(status, len(body), dict(headers))
        if self.command != "HEAD":
            self.wfile.write(body)

    def reset(self):
        self.answered = self.close_connection = True
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.connection.close()


class Server:
    """`hook` sees each request first, and may answer it."""

    def __init__(self, hook=None, tls=None):
        self.log, self.headers = [], []
        self.hook = hook or (lambda request: None)
        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Request)
        self.server.socket.listen(128)
        self.server.owner = self
        self.server.handle_error = lambda *_: None  # clients are killed and cut off on purpose
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(tls.certificate, tls.key)
            self.server.socket = context.wrap_socket(self.server.socket, server_side=True)
        self.host = f"127.0.0.1:{self.server.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    def serve(self, request):
        request.reply(404)

    def seen(self, pattern):
        return [line for line in self.log if re.search(pattern, line)]


def sha256_of(path):
    status = path.stat()
    return _hash(path.resolve(), status.st_mtime_ns, status.st_size)


@cache
def _hash(path, *_):
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def project_of(name):
    return re.sub(r"[-_.]+", "-", name.split("-")[0]).lower()


def metadata_of(wheel):
    with zipfile.ZipFile(wheel) as members:
        return members.read(next(n for n in members.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", n)))


@cache
def metadata_hash(wheel, _wheel_hash):
    return hashlib.sha256(metadata_of(wheel)).hexdigest()


LOGIN_PAGE = (200, "<!DOCTYPE html><html><body><form>Please sign in</form>", {"Content-Type": "text/html"})


class Index(Server):
    """A simple index over folders of wheels. It serves any other file below them too, as a Debian mirror would."""

    html = False
    ranges = True
    hashes = True
    metadata = True

    def __init__(self, *folders, **options):
        super().__init__(**options)
        self.folders = [Path(folder) for folder in folders]
        self.simple = self.url + "/simple"
        self.yanked = {}
        self.sources = []  # the names of source archives that it lists, and does not serve

    def downloads(self):
        return sorted({unquote(line).rpartition("/")[2] for line in self.seen(r"^GET .*\.(whl|deb)$")})

    def file(self, request):
        name = unquote(urlsplit(request.path).path).removeprefix("/files").lstrip("/").removesuffix(".metadata")
        return next((folder / name for folder in self.folders if (folder / name).is_file()), None)

    def serve(self, request):
        if page := re.search(r"/simple/([^/]+)/$", request.path):
            return self.page(request, page[1])
        path = self.file(request)
        if path is None:
            return request.reply(404)
        if request.path.endswith(".metadata"):
            return request.reply(200, metadata_of(path))
        size = path.stat().st_size
        first, last, headers = 0, size - 1, {"Accept-Ranges": "bytes" if self.ranges else "none"}
        if asked := self.ranges and re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers.get("Range", "")):
            first, last = int(asked[1]), min(last, int(asked[2] or last))
            headers["Content-Range"] = f"bytes {first}-{last}/{size}"
        request.start(206 if asked else 200, last - first + 1, headers)
        if request.command == "GET":
            with path.open("rb") as file:
                request.connection.sendfile(file, first, last - first + 1)

    def page(self, request, project):
        wheels = [w for folder in self.folders for w in sorted(folder.glob("*.whl")) if project_of(w.name) == project]
        sources = [name for name in self.sources if project_of(name) == project]
        if not wheels and not sources:
            return request.reply(404)
        files = [
            {
                "filename": wheel.name,
                "url": "../../files/" + quote(wheel.name),
                "hashes": {"sha256": sha256_of(wheel)} if self.hashes else {},
                "size": wheel.stat().st_size,
                "upload-time": "2025-01-01T00:00:00Z",
                "core-metadata": self.metadata and {"sha256": metadata_hash(wheel, sha256_of(wheel))},
                "yanked": self.yanked.get(wheel.name, False),
            }
            for wheel in wheels
        ]
        if not self.html:
            files += [{"filename": name, "url": name, "hashes": {"sha256": "1" * 64}} for name in sources]
            page = {"meta": {"api-version": "1.1"}, "name": project, "files": files}
            return request.reply(200, page, {"Content-Type": "application/vnd.pypi.simple.v1+json"})
        links = [
            f'<a href="{f["url"]}{"#sha256=" + f["hashes"]["sha256"] if self.hashes else ""}"'
            + (f' data-core-metadata="sha256={f["core-metadata"]["sha256"]}"' if self.metadata else "")
            + (f' data-yanked="{f["yanked"]}"' if f["yanked"] else "")
            + f">{f['filename']}</a><br>"
            for f in files
        ]
        request.reply(200, "<!DOCTYPE html><html><body>" + "\n".join(links), {"Content-Type": "text/html"})


class Front(Server):
    """Stands before a real server, so that a hook can bend one of its habits and leave the rest real."""

    def __init__(self, upstream, **options):
        super().__init__(**options)
        self.upstream = upstream

    def ask(self, request, method=None, path=None, body=None, drop=()):
        dropped = {"transfer-encoding", "content-length", "connection", *drop}
        headers = {name: value for name, value in request.headers.items() if name.lower() not in dropped}
        connection = http.client.HTTPConnection(self.upstream)
        try:
            body = request.body() if body is None else body
            connection.request(method or request.command, path or request.path, body, headers)
            reply = connection.getresponse()
            kept = {name: value for name, value in reply.getheaders() if name.lower() != "transfer-encoding"}
            return reply.status, reply.read(), kept
        finally:
            connection.close()

    def serve(self, request):
        request.reply(*self.ask(request))
