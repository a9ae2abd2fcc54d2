"""Small stand-ins for the shipped toolkits and for a framework, so that commands for large images run in a moment."""

import re
import shutil

from . import real, toy
from .servers import sha256_of
from .system import ROOT

PIN = re.compile(r'file = "(?P<file>[^"]+)", sha256 = "\w+", size = \d+')


def write_toolkit(toolkit, wheels, specs):
    """The runtime for linux/amd64 stays NVIDIA's own, so that the images load. Each other wheel holds one header."""
    runtime = real.fetch(toolkit, "runtime")["runtime"]
    wheels.mkdir(exist_ok=True)
    shutil.copy(runtime, wheels)

    def stand_in(pin):
        path = wheels / pin["file"]
        if not path.exists():
            project, version = pin["file"].split("-")[:2]
            written = toy.write_wheel(wheels, project, version, {f"nvidia/{project}/include/{project}.h": ""})
            written.rename(path)
        return f'file = "{path.name}", sha256 = "{sha256_of(path)}", size = {path.stat().st_size}'

    name = f"toolkits/{toolkit}.toml"
    (specs / name).write_text(PIN.sub(stand_in, (ROOT / "specs" / name).read_text()))


def write_framework(wheels, project, version):
    runtime = real.pins("12.8")["runtime"]["linux-amd64"]["file"].split("-")[1]
    toy.write_wheel(wheels, project, version, {f"{project}.py": ""}, [f"nvidia-cuda-runtime-cu12=={runtime}"])
