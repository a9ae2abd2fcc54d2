"""Writes a few inputs for each fuzzer to start from: seeds.py FOLDER."""

import io
import sys
import zipfile
import zlib
from pathlib import Path


def wheel(method, zip64):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name in ("nvidia/x/lib/libx.so.1", "x-1.dist-info/License.txt", "x-1.dist-info/METADATA"):
            with archive.open(name, "w", force_zip64=zip64) as member:
                member.write(b"Requires-Dist: a\n" * 3)
    return out.getvalue()


TEXT = Path(__file__).read_bytes()
SEEDS = {
    "zip": [wheel(zipfile.ZIP_STORED, False), wheel(zipfile.ZIP_DEFLATED, True)],
    "splice": [zlib.compress(TEXT[:size], level, -15) for size, level in ((20, 0), (20, 6), (900, 6))],
    "inflate": [b"\xff" + zlib.compress(TEXT[:size] * 9, level, -15) for size in (3, 90, 900) for level in (0, 1, 9)],
    "requirement": [
        b"1!2.0rc1.post2.dev3+a.4",
        b"a_b-1.0-py3-none-manylinux_2_27_x86_64.whl",
        b"jax[a,b] (>=0.7,!=1.*); (python_version < '3.9' or 'x' not in sys_platform) and extra == \"a\"",
    ],
    "reference": [b"python:3.12", b"index.docker.io/library/a", b"[::1]:5000/a/b__c:1@sha256:" + b"a" * 64],
    "challenge": [b'Basic realm="a", Bearer realm="https://a/t",scope="r:a:pull,push"'],
    "loader_cache": [Path("/etc/ld.so.cache").read_bytes(), b"ld.so-1.7.0\0\0\0\0\0glibc-ld.so.cache1.1" + bytes(28)],
}
for name, seeds in SEEDS.items():
    folder = Path(sys.argv[1], name)
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"seed{number}").write_bytes(seed)
