"""Shared libraries, real and made up, for images that are then verified."""

import re
import zipfile

from . import real
from .system import PROGRAMS, run

LIB = "usr/local/cuda/lib64/"


class Compiler:
    """Each call returns a library's bytes, and leaves it in the folder for later ones to link."""

    def __init__(self, folder):
        self.folder = folder

    def program(self, source, name, *options):
        (self.folder / "source.c").write_text(source)
        run("cc", "-o", name, "source.c", *options, cwd=self.folder)
        return (self.folder / name).read_bytes()

    def __call__(self, source, soname, *options):
        return self.program(source, soname, "-shared", "-fPIC", f"-Wl,-soname,{soname}", *options)

    def needing(self, soname, *needed, options=()):
        for name in needed:
            self("int unused;", name)
        return self("int f(void) { return 0; }", soname, "-Wl,--no-as-needed", *(f"./{n}" for n in needed), *options)


def driver(cc, version=12080, status=0, serving=()):
    """Each other function of the driver that a library in `serving` imports answers "not supported"."""
    source = (PROGRAMS / "driver.c").read_text()
    imports = "".join(run("nm", "-D", "--undefined-only", library) for library in serving)
    for name in sorted(set(re.findall(r" U (cu[A-Z]\w+)", imports))):
        if f" {name}(" not in source:
            source += f"int {name}(void) {{ return 801; }}\n"
    return cc(source, "libcuda.so.1", f"-DVERSION={version}", f"-DSTATUS={status}")


def cudart(toolkit="12.8", platform="linux-amd64"):
    with zipfile.ZipFile(real.fetch(toolkit, "runtime", platform)["runtime"]) as wheel:
        return wheel.read(next(name for name in wheel.namelist() if "libcudart.so." in name))
