import json
import os
import subprocess

from . import wine
from .system import ROOT

BINARY = os.environ.get("CUDALAYER_BINARY", str(ROOT / "build/test/cudalayer"))


class Tool:
    """Runs cudalayer in a folder and a home of its own, with none of this machine's settings."""

    def __init__(self, folder, binary=BINARY, **env):
        self.cwd, self.home, self.cache = folder / "work", folder / "home", folder / "home/.cache/cudalayer"
        self.cwd.mkdir(parents=True)
        self.home.mkdir()
        self.binary = binary
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.home), "PIP_CONFIG_FILE": "/dev/null", **env}
        self.env |= {name: "exitcode=66" for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS")}

    def is_for_windows(self):
        return str(self.binary).endswith(".exe")

    def platform(self):
        """That of its folders."""
        return "windows-amd64" if self.is_for_windows() else "linux-amd64"

    def start(self, *words, env=None, **options):
        command, settings = [self.binary], self.env | (env or {})
        if self.is_for_windows():
            command, settings = [wine.WINE, self.binary], wine.settings_for(self.home) | settings
            settings |= {name: "nul" for name, value in settings.items() if value == "/dev/null"}
        merged = {name: str(value) for name, value in settings.items() if value is not None}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "errors": "replace"}
        return subprocess.Popen([*command, *map(str, words)], cwd=self.cwd, env=merged, **pipes | options)

    def __call__(self, *words, status=0, **options):
        """Returns standard output, which stays in `out`, and keeps standard error in `said`."""
        process = self.start(*words, **options)
        self.out, self.said = process.communicate(timeout=900)
        self.raw = self.out
        if self.is_for_windows():
            self.out, self.said = wine.with_unix_paths(self.out), wine.with_unix_paths(self.said)
        assert process.returncode == status, f"{words} ended with {process.returncode}:\n{self.out}{self.said}"
        return self.out

    def cost(self, *words, **options):
        """The seconds of user time and the peak megabytes of a run that must succeed."""
        # GNU time stands between, because a child starts with the peak of the process that forked it.
        binary, self.binary = self.binary, "/usr/bin/time"
        try:
            self("-f", "%U %M", binary, *words, **options)
        finally:
            self.binary = binary
        seconds, kilobytes = self.said.split()[-2:]
        return float(seconds), int(kilobytes) / 1000

    def fails(self, *words, status=1, **options):
        assert self(*words, status=status, **options) == ""
        assert "error: " in self.said
        return self.said

    def refuses(self, *words, **options):
        return self.fails(*words, status=2, **options)

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options))

    def digest(self, *words, **options):
        return self("build", *words, **options).splitlines()[0].rpartition("@")[2]

    def plan(self, *words, **options):
        """Each component's version."""
        layers = self.json("plan", *words, **options)[0]["layers"]
        return dict(layer["name"].split()[:2] for layer in layers if layer["why"])

    def write(self, name, content):
        path = self.cwd / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path
