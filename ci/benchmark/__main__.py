"""Runs each method in turn, and writes the medians to build/bench."""

import argparse
import contextlib
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from support import real
from support.engines import Engine
from support.registry import Registry, push_layout
from support.servers import Index, sha256_of
from support.system import ROOT
from support.tool import BINARY

from . import applications, files, locks, nodes
from .measure import Figures, measure, touch_memory
from .methods import METHODS, turns
from .report import Results, chart, table
from .service import SERVICE_METHODS, service_results
from .throttle import throttle

MAIN = "runtime,nvrtc,cublas,cudnn"
DEFAULT = MAIN + ",nvjitlink,curand,cufft,cusparse,cusolver,cupti,cufile,nvcc,nvshmem,nccl"
# Each with its title, its components and the servers' rate.
SCENARIOS = {
    "main": ("runtime,cudnn", MAIN, 0),
    "default": ("the default 14", DEFAULT, 0),
    "main-100": ("runtime,cudnn at 100 MB/s", MAIN, 100e6),
    "default-100": ("the default 14 at 100 MB/s", DEFAULT, 100e6),
    "cudnn-100": ("cuDNN alone at 100 MB/s", "cudnn", 100e6),
}


def run_once(method: str, wheels: dict[str, Path], index: str, rate: float) -> Figures:
    ours, docker = method.startswith("cudalayer"), Engine("docker") if method.startswith("Docker") else None
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm") as storage,
        tempfile.TemporaryDirectory(dir="/var/tmp") as work,
        Registry(Path(storage)) as registry,
        docker or contextlib.nullcontext(),
    ):
        host, index = (throttle(each, rate) if rate else each for each in (registry.host, index))
        pins = real.pins("12.8")
        by_size = sorted(wheels, key=lambda name: -wheels[name].stat().st_size)
        env = {
            "PATH": f"{Path(BINARY).parent}:/usr/bin:{os.environ['PATH']}",
            "HOME": work,
            "INDEX": f"http://{index}",
            "IMAGE": f"{host}/cuda:1",
            "BASE": f"{host}/cuda:base",
            "COMPONENTS": ",".join(wheels),
            "PINS": " ".join("==".join(path.name.split("-")[:2]) for path in wheels.values()),
            "WHEELS": "\n".join(f"{wheels[name].name} {pins[name]['linux-amd64']['sha256']}" for name in by_size),
        }
        base = "" if ours or method == "plain relay" else f"{registry.host}/cuda:base"
        if base:
            push_layout(real.base("python"), base)
        if docker:
            env |= {name: value for name, value in docker.env.items() if name != "PATH"}
            docker.pull(env["BASE"])
        touch_memory(wheels.values())
        figures = measure(METHODS[method], Path(work), env, docker.daemon.pid if docker else None)
        figures["moved"] /= 2 if rate else 1  # each byte passes the proxy too
        if method == "cudalayer":
            figures["again"] = measure(METHODS[method], Path(work), env)["wall"]
        if method != "plain relay":
            layers = registry.manifest("cuda", "1")["layers"]
            figures["size"] = sum(layer["size"] for layer in layers[1:])

        return figures


def main() -> None:
    parser = argparse.ArgumentParser(prog="ci/bench", description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of each method but Docker's, which takes minutes")
    parser.add_argument("--scenario", action="append", choices=SCENARIOS, help="by default all")
    parser.add_argument(
        "--method", action="append", choices=METHODS | SERVICE_METHODS, help="by default all; cudalayer always runs"
    )

    parser.add_argument("--applications", action="store_true", help="instead, measure the table of docs/python.md")
    parser.add_argument("--service", action="store_true", help="instead, build examples/torch-service")
    parser.add_argument("--rate", type=float, default=0, help="with --service, the servers' limit in MB/s")
    parser.add_argument("--nodes", action="store_true", help="instead, pull and start that service's image")
    parser.add_argument("--files", action="store_true", help="instead, build projects and copies of very many files")
    parser.add_argument("--locks", action="store_true", help="instead, plan projects with small and large Python locks")
    options = parser.parse_args()
    if options.locks:
        print(locks.table(options.runs))
        return
    if options.files:
        print(files.table(options.runs))
        return
    if options.nodes:
        print(nodes.table())
        return
    if options.service:
        chosen = [
            name for name in SERVICE_METHODS if name == "cudalayer" or name in (options.method or SERVICE_METHODS)
        ]
        print(table(service_results(chosen, options.runs, options.rate * 1e6)))
        return
    if options.applications:
        print(applications.table())
        return
    methods = [name for name in METHODS if name == "cudalayer" or name in (options.method or METHODS)]
    results: Results = {}
    for title, components, rate in (SCENARIOS[name] for name in options.scenario or SCENARIOS):
        # The servers keep their files in memory, so that the disk is the client's alone.
        with tempfile.TemporaryDirectory(dir="/dev/shm") as served, Index(served, real.debian() / "mirror") as index:
            wheels = {name: Path(shutil.copy(path, served)) for name, path in real.fetch("12.8", components).items()}
            for wheel in wheels.values():
                sha256_of(wheel)
            for method in turns(methods, options.runs):
                figures = run_once(method, wheels, index.host, rate)
                results.setdefault(title, {}).setdefault(method, []).append(figures)
                print(f"{title}, {method}: {figures['wall']:.2f} s", file=sys.stderr)
    out = ROOT / "build/bench"
    out.mkdir(exist_ok=True)
    (out / "runs.json").write_text(json.dumps(results, indent=2))
    (out / "chart.svg").write_text(chart(results))
    print(table(results))


main()
