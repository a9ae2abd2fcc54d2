"""Projects and copies of very many files."""

import itertools
import os
import statistics
import sysconfig
import tempfile
from pathlib import Path

from support.applications import write_python_base
from support.files import OWN, write_files
from support.registry import Registry
from support.system import run
from support.tool import BINARY

from .measure import Figures, measure

BUILD = 'cudalayer build app --base "$BASE" --push -t "$IMAGE" --cache-dir cache --offline'


def write_sources(folder: Path, count: int, size: int) -> None:
    """Pieces of the standard library's code, a hundred to a folder."""
    code = b"".join(path.read_bytes() for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")))
    starts = itertools.cycle(range(0, len(code) - size, size))
    for number, start in zip(range(count), starts, strict=False):
        path = folder / f"package_{number // 10_000}/part_{number // 100}/module_{number}.py"
        if number % 100 == 0:
            path.parent.mkdir(parents=True)
        path.write_bytes(code[start : start + size])


def row(title: str, script: str, folder: Path, runs: int) -> str:
    """Each run has an empty registry."""
    figures: list[Figures] = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory(dir="/dev/shm") as storage, Registry(Path(storage)) as registry:
            env = {
                "PATH": f"{Path(BINARY).parent}:{os.environ['PATH']}",
                "HOME": str(folder),
                "BASE": f"oci:{folder}/base",
                "IMAGE": f"{registry.host}/files:1",
            }
            figures.append(measure(f"rm -rf cache; {script}", folder, env))
    wall, memory = (statistics.median(each[key] for each in figures) for key in ("wall", "memory"))
    return f"| {title} | {wall:.2f} | {memory / 1e6:.0f} |"


def table(runs: int) -> str:
    rows = ["| Input | Build and push, s | Memory, MB |", "|---|--:|--:|"]
    for count, size in ((1_000, 2_000), (90_000, 2_000), (90_000, 8_000), (1_000_000, 100)):
        with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
            folder, is_copy = Path(name), count > 100_000
            write_python_base(folder / "base")
            write_files(folder / "app", OWN)
            write_sources(folder / ("data" if is_copy else "app/src"), count, size)
            run("sh", "-c", "git init -q && git add .", cwd=folder / "app")
            title = f"{'a `--copy`' if is_copy else 'a checkout'} of {count:,} files, {count * size / 1e6:.0f} MB"
            rows.append(row(title, BUILD + " --copy data:/data" * is_copy, folder, runs))
    return "\n".join(rows)
