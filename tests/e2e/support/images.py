"""Reads and writes OCI layouts with none of cudalayer's code."""

import gzip
import hashlib
import io
import json
import os
import subprocess
import tarfile

OCI = "application/vnd.oci.image."


def digest_of(content):
    return "sha256:" + hashlib.sha256(content).hexdigest()


def tar_of(entries):
    """Bytes are a file, a string is a link's target, a list holds a hard link's, and a number is a folder's mode.

    A tuple holds one of those, a mode, an owner and a group.
    """
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as tar:
        for path, described in entries.items():
            entry, *rights = described if isinstance(described, tuple) else (described,)
            info = tarfile.TarInfo(path)
            if isinstance(entry, bytes):
                info.size, info.mode = len(entry), 0o755
            elif isinstance(entry, str):
                info.type, info.linkname = tarfile.SYMTYPE, entry
            elif isinstance(entry, list):
                info.type, info.linkname = tarfile.LNKTYPE, entry[0]
            else:
                info.type, info.mode = tarfile.DIRTYPE, entry
            if rights:
                info.mode, info.uid, info.gid = rights
            tar.addfile(info, io.BytesIO(entry) if info.isfile() else None)
    return out.getvalue()


def put(layout, kind, content):
    content = content if isinstance(content, bytes) else json.dumps(content).encode()
    (layout / "blobs/sha256").mkdir(parents=True, exist_ok=True)
    (layout / "blobs/sha256" / digest_of(content)[7:]).write_bytes(content)
    return {"mediaType": OCI + kind, "digest": digest_of(content), "size": len(content)}


def write_index(layout, root):
    (layout / "oci-layout").write_text('{"imageLayoutVersion":"1.0.0"}')
    entry = root | {"annotations": {"org.opencontainers.image.ref.name": "latest"}}
    (layout / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [entry]}))


def write_layout(layout, tars, config=None, kinds=None, below=()):
    """Returns the manifest's descriptor. `kinds` says how each tar is compressed."""
    config = {"architecture": "amd64", "os": "linux", "rootfs": {"type": "layers", "diff_ids": []}} | (config or {})
    layers = list(below)
    for tar, kind in zip(tars, kinds or ["+gzip"] * len(tars), strict=True):
        config["rootfs"]["diff_ids"].append(digest_of(tar))
        if kind == "+zstd":
            tar = subprocess.run(["zstd"], input=tar, capture_output=True, check=True).stdout
        layers.append(put(layout, "layer.v1.tar" + kind, gzip.compress(tar, 1, mtime=0) if kind == "+gzip" else tar))
    manifest = {"schemaVersion": 2, "mediaType": OCI + "manifest.v1+json", "layers": layers}
    root = put(layout, "manifest.v1+json", manifest | {"config": put(layout, "config.v1+json", config)})
    write_index(layout, root)
    return root


def toy_base(glibc="2.36", without=(), more=None):
    """What a scan looks for, and no more."""
    files = {f"usr/lib/x86_64-linux-gnu/{n}": b"" for n in ("libgcc_s.so.1", "libstdc++.so.6", "libz.so.1")}
    files["usr/lib/x86_64-linux-gnu/libc.so.6"] = f"GNU C Library stable release version {glibc}.\n".encode()
    return tar_of({path: entry for path, entry in files.items() if not path.endswith(tuple(without))} | (more or {}))


class Layout:
    """The last image of a layout; of an index, the one for `arch`."""

    def __init__(self, folder, arch="amd64"):
        self.folder = folder
        self.entries = json.loads((folder / "index.json").read_text())["manifests"]
        self.manifest = self.root = self.read(self.entries[-1])
        if "manifests" in self.root:
            self.manifest = self.read(next(m for m in self.root["manifests"] if m["platform"]["architecture"] == arch))
        self.tag = self.entries[-1].get("annotations", {}).get("org.opencontainers.image.ref.name")
        self.layers = self.manifest["layers"]
        self.config = self.read(self.manifest["config"])
        self.env = dict(entry.split("=", 1) for entry in self.config.get("config", {}).get("Env", []))

    def path(self, descriptor):
        return self.folder / "blobs/sha256" / descriptor["digest"][7:]

    def read(self, descriptor):
        return json.loads(self.path(descriptor).read_text())

    def components(self):
        return {a["cudalayer.component"]: layer for layer in self.layers if (a := layer.get("annotations"))}

    def members(self, layer):
        with tarfile.open(self.path(layer)) as tar:
            return {member.name: member for member in tar}

    def unpack(self, folder):
        folder.mkdir()
        for layer in self.layers:
            subprocess.run(["tar", "-xf", self.path(layer), "-C", folder], check=True)
        return folder

    def compressed_again(self, folder, kind):
        """A new layout with the same tars, as another tool would copy it."""
        config = self.config | {"rootfs": {"type": "layers", "diff_ids": []}}
        tars = [self.path(layer).read_bytes() for layer in self.layers]
        tars = [gzip.decompress(tar) if tar.startswith(b"\x1f\x8b") else tar for tar in tars]
        write_layout(folder, tars, config, [kind] * len(tars))

    def child(self, folder, entries=None, env=None, **settings):
        """A new layout with one more layer, and with settings such as User. A variable that is None is removed."""
        (folder / "blobs/sha256").mkdir(parents=True)
        for layer in self.layers:
            os.link(self.path(layer), folder / "blobs/sha256" / layer["digest"][7:])
        config = self.read(self.manifest["config"])
        config["config"]["Env"] = [f"{k}={v}" for k, v in (self.env | (env or {})).items() if v is not None]
        config["config"] |= settings
        config.setdefault("history", []).append({"created_by": "a later step"})
        write_layout(folder, [tar_of(entries or {"note": b""})], config, below=self.layers)
        return folder
