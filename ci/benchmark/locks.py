"""How long a warm `plan` takes to read, check and select from a Python lock that the real uv wrote."""

import copy
import os
import random
import statistics
import sys
import tempfile
from pathlib import Path

from support.applications import write_package, write_python_base
from support.servers import Index, Request, project_of
from support.system import run
from support.tool import BINARY

from .measure import measure

PYTHONS = ("cp311", "cp312", "cp313", "cp314")
SYSTEMS = (
    *("manylinux_2_28_x86_64", "manylinux_2_28_aarch64", "musllinux_1_2_x86_64", "musllinux_1_2_aarch64"),
    *("macosx_11_0_arm64", "macosx_10_13_x86_64", "win_amd64", "win32"),
)


def serve_from_own_folder(index: Index, request: Request) -> None:
    """Each project has a folder, since searching all wheels for every request would take too long."""
    name = request.path.rstrip("/").rpartition("/")[2].replace("package-", "package_")
    own = copy.copy(index)
    own.folders = [index.folders[0] / project_of(name)]
    own.serve(request)


def write_packages(folder: Path, count: int) -> list[str]:
    """Each needs up to three others, and every fourth has 32 compiled wheels, as on PyPI."""
    dice = random.Random(count)
    names = [f"package-{number}" for number in range(count)]
    for number, name in enumerate(names):
        needs = dice.sample(names[:number], min(number, dice.randint(0, 3)))
        lines = "".join(f"Requires-Dist: {need}; python_version >= '3.9' and os_name != 'nt'\n" for need in needs)
        files = {"INFO/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n{lines}"}
        compiled = [f"{python}-{python}-{system}" for python in PYTHONS for system in SYSTEMS]
        for tag in compiled if number % 4 == 0 else ["py3-none-any"]:
            write_package(folder / name, name, files, tag=tag)
    return names


def row(count: int, folder: Path, runs: int) -> str:
    names = write_packages(folder / "wheels", count)
    app = folder / "app"
    app.mkdir()
    (app / "pyproject.toml").write_text(
        f'[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = {names}\n'
        f'[tool.cudalayer]\nbase = "{write_python_base(folder / "base")}"\n'
    )
    with Index(folder / "wheels") as index:
        index.hook = lambda request: serve_from_own_folder(index, request)
        env = {"PATH": f"{Path(BINARY).parent}:{os.environ['PATH']}", "HOME": str(folder), "UV_PYTHON": sys.executable}
        env |= {"UV_DEFAULT_INDEX": index.simple, "CUDALAYER_INDEX_URL": index.simple}
        run("sh", "-c", "uv lock && uv export -o hashed.txt && cudalayer lock . -o ../own.lock", cwd=app, env=env)
        cells = []
        for words in ("", "--lock own.lock", "--install app/hashed.txt"):
            script = f"cudalayer plan app {words} >/dev/null"
            run("sh", "-c", script, cwd=folder, env=env)
            cells.append(f"{statistics.median(measure(script, folder, env)['wall'] for _ in range(runs)):.2f}")
    return f"| {count:,} | {(app / 'uv.lock').stat().st_size / 1e6:.1f} | {' | '.join(cells)} |"


def table(runs: int) -> str:
    rows = ["| Packages | uv.lock, MB | `plan`, s | with `--lock`, s | from hashed requirements, s |", "|--:" * 5 + "|"]
    for count in (20, 200, 2000):
        with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
            rows.append(row(count, Path(name), runs))
    return "\n".join(rows)
