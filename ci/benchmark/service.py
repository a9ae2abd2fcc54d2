"""The example of a torch service, from its uv.lock into an empty registry."""

import contextlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

from support import real
from support.engines import Engine
from support.registry import Registry, push_layout
from support.servers import Index, project_of, sha256_of
from support.system import run
from support.tool import BINARY

from .measure import Figures, measure, touch_memory
from .methods import METHODS, turns
from .report import Results
from .throttle import throttle

SERVICE_METHODS = {
    "plain relay": METHODS["plain relay"],
    "cudalayer": 'cudalayer build app --base "$BASE" --push -t "$IMAGE" --cache-dir cache --index-url "$INDEX/simple"',
    "Docker and uv": r"""
        cp "$(command -v uv)" app
        printf 'FROM %s\nWORKDIR /app\nCOPY . .\nRUN ./uv sync --frozen --no-cache --no-install-project\n' "$BASE" |
            DOCKER_BUILDKIT=1 docker build -q --network host -t "$IMAGE" -f - app
        docker push -q "$IMAGE"
    """,
}


def run_service_once(method: str, project: Path, index: Index, rate: float) -> Figures:
    docker = Engine("docker") if method.startswith("Docker") else None
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm") as storage,
        tempfile.TemporaryDirectory(dir="/var/tmp") as work,
        Registry(Path(storage)) as registry,
        docker or contextlib.nullcontext(),
    ):
        registry_host, index_host = (throttle(each, rate) if rate else each for each in (registry.host, index.host))
        lock = shutil.copytree(project, Path(work) / "app") / "uv.lock"
        lock.write_text(lock.read_text().replace(index.host, index_host))
        wheels = sorted(index.folders[0].iterdir(), key=lambda wheel: -wheel.stat().st_size)
        env = {
            "PATH": f"{Path(BINARY).parent}:/usr/bin:{os.environ['PATH']}",
            "HOME": work,
            "INDEX": f"http://{index_host}",
            "IMAGE": f"{registry_host}/service:1",
            "BASE": f"{registry_host}/service:base",
            "WHEELS": "\n".join(f"{wheel.name} {sha256_of(wheel)}" for wheel in wheels),
        }
        push_layout(real.base("python"), f"{registry.host}/service:base")
        if docker:
            env |= {name: value for name, value in docker.env.items() if name != "PATH"}
            docker.pull(env["BASE"])
        touch_memory(wheels)
        figures = measure(SERVICE_METHODS[method], Path(work), env, docker.daemon.pid if docker else None)
        figures["moved"] /= 2 if rate else 1  # each byte passes the proxy too
        if method == "cudalayer":
            edit = "echo >>app/src/service/__init__.py; "
            figures["edited"] = measure(edit + SERVICE_METHODS[method], Path(work), env)["wall"]
        return figures


def is_for_this_machine(wheel: Path) -> bool:
    return wheel.stem.endswith(("x86_64", "any"))


def service_results(methods: list[str], runs: int, rate: float) -> Results:
    results: dict[str, list[Figures]] = {}
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm") as served,
        tempfile.TemporaryDirectory() as project,
        Index(real.WHEELS) as index,
    ):
        env = real.service(Path(project), index)
        pins = run("uv", "export", "--frozen", "--no-hashes", "--no-annotate", cwd=project, env=env)
        for wheel in real.WHEELS.glob("*.whl"):
            if f"\n{project_of(wheel.name)}=={wheel.name.split('-')[1]} " in pins and is_for_this_machine(wheel):
                sha256_of(Path(shutil.copy(wheel, served)))
        index.folders = [Path(served)]
        for method in turns(methods, runs):
            results.setdefault(method, []).append(run_service_once(method, Path(project), index, rate))
            print(f"{method}: {results[method][-1]['wall']:.2f} s", file=sys.stderr)
    return {"a torch service": results}
