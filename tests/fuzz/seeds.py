"""Writes a few inputs for each fuzzer to start from: seeds.py FOLDER."""

import io
import subprocess
import sys
import tempfile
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


def elf_files():
    """Libraries and programs that between them have every table that the reader follows."""
    sources = {
        "a.c": "int old(void) { return 1; } int later(void) { return 2; }",
        "b.c": "int old(void), later(void), maybe(void) __attribute__((weak));"
        "int _start(void) { return old() + later() + maybe(); }",
        "alone.c": "void _start(void) {}",
        "a.map": "A_1 { global: old; local: *; }; A_2 { global: later; } A_1;",
        "hidden.map": "{ local: *; };",
    }
    builds = {
        "liba.so": "a.c -shared -Wl,-soname,liba.so.1,--version-script=a.map,--hash-style=gnu",
        "sysv.so": "b.c liba.so -shared -Wl,--hash-style=sysv,--disable-new-dtags,-rpath,$ORIGIN/../lib:/opt",
        "no-exports.so": "b.c liba.so -shared -Wl,--version-script=hidden.map,--hash-style=gnu",
        "program": "b.c liba.so -pie -Wl,--enable-new-dtags,-rpath,$ORIGIN",
        "static": "alone.c -static",
    }
    # With no padding to pages and no C library, each stays below the 4096 bytes that ci/fuzz allows an input.
    small = "-Os -s -fPIC -nostdlib -Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16,-z,common-page-size=16"
    with tempfile.TemporaryDirectory() as folder:
        for name, text in sources.items():
            Path(folder, name).write_text(text)
        for name, words in builds.items():
            subprocess.run(["cc", "-o", name, *small.split(), *words.split()], cwd=folder, check=True)
        return [Path(folder, name).read_bytes() for name in builds]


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
    "elf": elf_files(),
}
for name, seeds in SEEDS.items():
    folder = Path(sys.argv[1], name)
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"seed{number}").write_bytes(seed)
