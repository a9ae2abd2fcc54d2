"""Made-up inputs whose bytes no library's version can change, and what a release wrote from them.

To add a release's fixtures, run this in tests/e2e with that release's program:

    CUDALAYER_BINARY=PROGRAM python -m support.released VERSION
"""

import base64
import json
import shutil
import struct
import sys
import tempfile
import zlib
from pathlib import Path

from . import toy
from .images import tar_of, toy_base, write_layout
from .servers import sha256_of
from .system import ROOT, snapshot
from .tool import Tool

RELEASED = ROOT / "tests/e2e/released"
SPEC = """\
cuda = "12.1"
platforms = ["linux/amd64"]

[[image]]
name = "plain"
components = ["runtime", "cudnn", "stubs", "opencl"]
env = { PATH = "/opt/bin:$PATH" }
labels = { team = "ml" }
user = "nonroot"

[[image]]
name = "both"
components = "nvrtc"
platforms = ["linux/amd64", "linux/arm64"]
base = "scratch"
format = "docker"

[[image]]
name = "based"
components = "cudnn"
base = "oci:base"

[[image]]
name = "zstd"
components = "runtime"
base = "scratch"
compression = "zstd"

[[image]]
name = "glued"
components = "cudnn"
with = ["python", "r"]
base = "oci:base"
"""
# From 0.2.0 on, a release also has the lock of this project.
APPLICATION = {
    "pyproject.toml": """\
[project]
name = "app"
version = "1"
dependencies = ["small", "nvidia-cuda-runtime-cu12"]
scripts.serve = "app:main"
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[tool.cudalayer]
base = "oci:../base"
platforms = ["linux/amd64"]
install = "requirements.txt"
expose = [8000]
""",
    "requirements.txt": "small==1\nnvidia-cuda-runtime-cu12==12.1.7\n",
    "app/__init__.py": "def main():\n    print('served, served and served again')\n",
}
FOLDER = ("12.1", "-c", "runtime,nvrtc,stubs", "--with", "python,r", "--platform", "linux/amd64")


def deflated(content):
    """Stored blocks, and then an empty last block that ends within a byte."""
    parts = [content[at : at + 65535] for at in range(0, len(content), 65535)]
    return b"".join(struct.pack("<BHH", 0, len(part), len(part) ^ 65535) + part for part in parts) + b"\3\0"


def zip_of(files):
    body = directory = b""
    for name, content in files.items():
        packed = deflated(content)
        fields = struct.pack("<5H3I2H", 20, 0, 8, 0, 33, zlib.crc32(content), len(packed), len(content), len(name), 0)
        directory += b"PK\1\2\x14\3" + fields + struct.pack("<3H2I", 0, 0, 0, 0o100644 << 16, len(body)) + name.encode()
        body += b"PK\3\4" + fields + name.encode() + packed
    return (
        body + directory + b"PK\5\6" + struct.pack("<4H2IH", 0, 0, len(files), len(files), len(directory), len(body), 0)
    )


def write_wheel(folder, project, name, platform, payload):
    stem = f"nvidia_{project}_cu12-12.1.7"
    files = {f"nvidia/{name}/{path}": content for path, content in ({"__init__.py": b""} | payload).items()}
    files[f"{stem}.dist-info/License.txt"] = b"Made-up License Agreement\n"
    files[f"{stem}.dist-info/METADATA"] = b"Requires-Dist: nvidia-cublas-cu12\n" if name == "cudnn" else b"Name: x\n"
    path = folder / f"{stem}-py3-none-{toy.TAGS[platform]}.whl"
    path.write_bytes(zip_of(files))
    return path


def deb_of(control, data):
    out = b"!<arch>\n"
    for name, content in {"debian-binary": b"2.0\n", "control.tar": tar_of(control), "data.tar": data}.items():
        out += f"{name:<16}{0:<12}{0:<6}{0:<6}{644:<8}{len(content):<10}`\n".encode() + content
    return out


def write_inputs(folder):
    """The folders `packages`, `specs` and `base`."""
    packages = folder / "packages"
    packages.mkdir()
    payloads = {
        ("cuda_runtime", "runtime"): {"lib/libcudart.so.12": b"rt", "include/cuda.h": b"CUresult CUDAAPI cuInit(int);"},
        ("cuda_nvrtc", "nvrtc"): {"lib/libnvrtc.so.12": b"rtc", "lib/libnvrtc.alt.so.12": b"twin"},
        ("cublas", "cublas"): {"lib/libcublas.so.12": b"blas", "lib/libplain.so": b"plain"},
        ("cudnn", "cudnn"): {"lib/libcudnn.so.9": bytes(range(256)) * 2000},
        ("cuda_opencl", "opencl"): {"lib/libOpenCL.so.1": b"cl", "include/CL/cl.h": b""},
    }
    platforms = ("linux-amd64", "linux-arm64")
    wheels = {
        name: {platform: write_wheel(packages, project, name, platform, payload) for platform in platforms}
        for (project, name), payload in payloads.items()
    }
    toy.write_toolkit(folder / "specs", wheels)

    system = {"usr/bin/ldd": b"#!/bin/bash\n", "usr/share/libc-bin/nsswitch.conf": b"", "run": 0o755, "var/run": 0o755}
    deb = packages / "system_1_amd64.deb"
    deb.write_bytes(deb_of({"control": b"Package: system\nVersion: 1\nArchitecture: amd64\n"}, toy_base(more=system)))
    pin = f'path = "debian/pool/{deb.name}"\nsha256 = "{sha256_of(deb)}"\nsize = {deb.stat().st_size}\n'
    (folder / "specs/minimal.toml").write_text(f'snapshot = "http://127.0.0.1:9"\ntimestamp = "1"\n[[amd64]]\n{pin}')
    python = {
        "usr/local/bin/python3.12": b"",
        "usr/local/bin/python3": "python3.12",
        "usr/local/lib/python3.12/os.py": b"",
    }
    write_layout(folder / "base", [toy_base(more=python)], kinds=[""])


def write_application(folder):
    """The folder `application`, beside the others of write_inputs(), and its wheel."""
    files = {
        "small/__init__.py": b"def main(): pass\n",
        "small-1.data/scripts/tool": b"#!python\nimport small\n",
        "small-1.dist-info/METADATA": b"Metadata-Version: 2.1\nName: small\nVersion: 1\n\n",
        "small-1.dist-info/WHEEL": b"Wheel-Version: 1.0\n",
        "small-1.dist-info/entry_points.txt": b"[console_scripts]\nsmall = small:main\n",
    }
    (folder / "packages/small-1-py3-none-any.whl").write_bytes(zip_of(files))
    for name, text in APPLICATION.items():
        (folder / "application" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "application" / name).write_text(text)


def write_marked_pins(folder):
    """Pins whose marker goes by Python's patch level, and a base that has 3.12.1. Returns the options for both."""
    (folder / "marked.txt").write_text('small==1\nbackport==1 ; python_full_version < "3.12.2"\n')
    python = {"usr/local/bin/python3.12": b"\x003.12.1\x00", "usr/local/bin/python3": "python3.12"}
    write_layout(folder / "marked-base", [toy_base(more=python)], kinds=[""])
    return "--install=marked.txt", "--base=oci:marked-base", "--platform=linux/amd64"


def restore_folder(fixture, prefix):
    for name, entry in json.loads(fixture.read_text()).items():
        path = prefix / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if "link" in entry:
            path.symlink_to(entry["link"])
        else:
            path.write_bytes(entry["text"].encode() if "text" in entry else base64.b64decode(entry["base64"]))


def entry_for(content):
    if isinstance(content, str):
        return {"link": content}
    is_text = content.isascii() and b"\0" not in content
    return {"text": content.decode()} if is_text else {"base64": base64.b64encode(content).decode()}


def write_fixtures(out):
    out.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        tool = Tool(Path(scratch), CUDALAYER_SPECS="specs", CUDALAYER_FIND_LINKS="packages", CUDALAYER_OFFLINE="1")
        write_inputs(tool.cwd)
        shutil.copy(tool.write("cudalayer.toml", SPEC), out)
        shutil.copy(tool.cwd / tool("lock", "cudalayer.toml").strip(), out)
        (out / "images.txt").write_text(tool("build", "--lock", "cudalayer.lock", "-o", "out"))
        write_application(tool.cwd)
        (out / "application").mkdir()
        shutil.copy(
            tool.cwd / tool("lock", "application", "-o", "application/cudalayer.lock").strip(), out / "application"
        )
        shutil.copy(tool.cwd / tool("lock", *write_marked_pins(tool.cwd), "-o", "marked.lock").strip(), out)
        # A folder holds its own path, and this one is no machine's.
        prefix = Path("/opt/made-up-cuda")
        tool("install", *FOLDER, "--prefix", prefix)
        files = {path: entry_for(content) for path, content in sorted(snapshot(prefix).items())}
        shutil.rmtree(prefix)
        (out / "folder.json").write_text(json.dumps(files, indent=1) + "\n")


if __name__ == "__main__":
    write_fixtures(RELEASED / sys.argv[1])
