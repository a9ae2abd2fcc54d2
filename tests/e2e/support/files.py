"""A small project whose files are the subject, and the real git beside it."""

import itertools
import tarfile

from .applications import write_python_base
from .images import Layout
from .system import run

PYPROJECT = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\n'
LOCK = 'version = 1\nrequires-python = ">=3.11"\n[[package]]\nname = "app"\nversion = "1"\nsource = { virtual = "." }\n'
OWN = {"pyproject.toml": PYPROJECT, "uv.lock": LOCK}
LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 123456789\n"


def write_files(folder, files):
    """`files` is a list of names, or has the content of each."""
    for name, content in files.items() if isinstance(files, dict) else zip(files, itertools.repeat("")):
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


class Project:
    def __init__(self, tool, base):
        self.tool = tool
        self.base = ("--base", write_python_base(base, {"tmp": 0o1777, "lib": "usr/lib", "etc/hosts": b"old"}))
        self.out = tool.cwd.parent / "out"
        tool.env["GIT_CONFIG_NOSYSTEM"] = "1"
        self.write(OWN)

    def write(self, files):
        write_files(self.tool.cwd, files)

    def link(self, name, target):
        (self.tool.cwd / name).parent.mkdir(parents=True, exist_ok=True)
        (self.tool.cwd / name).symlink_to(target)

    def git(self, *words, folder=".", env=None):
        settings = ("-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "protocol.file.allow=always")
        variables = {name: str(value) for name, value in (self.tool.env | (env or {})).items()}
        return run("git", *settings, *words, cwd=self.tool.cwd / folder, env=variables)

    def commit(self, folder="."):
        """Tracks all that git does not ignore."""
        for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "all"]):
            self.git(*words, folder=folder)

    def plan(self, *words, **options):
        return self.tool.json("plan", ".", *self.base, *words, **options)[0]

    def files(self, *words, **options):
        return set(self.plan(*words, **options)["files"]) - set(OWN)

    def left_out(self, *words):
        return {item["path"]: item["reason"] for item in self.plan(*words)["left_out"]}

    def build(self, *words, below="app", **options):
        """By its path, a file's bytes, a link's target, or None for a folder."""
        self.tool("build", ".", *self.base, "-o", self.out, *words, **options)
        image, found = Layout(self.out), {}
        for layer in image.layers[1:]:
            with tarfile.open(image.path(layer)) as tar:
                for member in tar:
                    content = tar.extractfile(member).read() if member.isfile() else member.linkname or None
                    if member.name.startswith(below + "/"):
                        found[member.name.removeprefix(below + "/")] = content
        return {name: content for name, content in found.items() if name not in OWN}

    def error(self, *words, status=1, **options):
        said = self.tool.fails("build", ".", *self.base, "-o", self.out, *words, status=status, **options)
        assert not self.out.exists()
        return said
