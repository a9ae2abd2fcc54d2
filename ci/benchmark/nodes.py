"""How soon a node can import torch from the service's image: first with nothing but the base, and then after a bump."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from support import real
from support.engines import Engine
from support.registry import Registry, push_layout
from support.servers import Index
from support.system import run, wait_for
from support.tool import BINARY

from .measure import loopback_bytes
from .service import SERVICE_METHODS

OUR_BUILD = SERVICE_METHODS["cudalayer"]
# Each with the script that builds it, and its Python.
IMAGES = {
    "cudalayer": (OUR_BUILD, "/venv/bin/python"),
    "cudalayer, zstd": (OUR_BUILD + " --compression zstd", "/venv/bin/python"),
    "cudalayer, zstd and bytecode": (OUR_BUILD + " --compression zstd --bytecode", "/venv/bin/python"),
    "Docker and uv": (SERVICE_METHODS["Docker and uv"], "/app/.venv/bin/python"),
}
BUMP = "tqdm==4.66.5"
RELEASES = ("first", "bumped")


class Node(NamedTuple):
    pull: Callable[[str], object]
    # Takes an image, a program and its words. The root is read-only.
    run: Callable[..., object]


@contextlib.contextmanager
def podman_node() -> Iterator[Node]:
    with Engine("podman") as podman:
        yield Node(
            podman.pull,
            lambda image, program, *words: podman.run("--read-only", "--entrypoint", program, image, *words),
        )


@contextlib.contextmanager
def containerd_node() -> Iterator[Node]:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        Path(folder, "config.toml").write_text('version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n')
        places = [
            "--config=config.toml",
            f"--root={folder}/root",
            f"--state={folder}/run",
            f"--address={folder}/socket",
        ]
        daemon = subprocess.Popen(["containerd", *places], cwd=folder, stderr=subprocess.DEVNULL)
        ctr = ["ctr", places[-1]]
        try:
            wait_for(Path(folder, "socket").exists)
            yield Node(
                lambda image: run(*ctr, "images", "pull", "--plain-http", image),
                lambda image, *command: run(*ctr, "run", "--rm", "--read-only", image, "service", *command),
            )
        finally:
            daemon.terminate()
            daemon.wait()


NODES = {"Podman": podman_node, "containerd": containerd_node}


def image_name(registry: Registry, kind: str, release: str) -> str:
    return f"{registry.host}/service:{list(IMAGES).index(kind)}-{release}"


def push_images(registry: Registry, base: str) -> None:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as work, Index(real.WHEELS) as index:
        project = Path(work, "app")
        real.download(BUMP)
        uv_env = real.service(project, index)
        env = {"PATH": f"{Path(BINARY).parent}:/usr/bin:{os.environ['PATH']}", "HOME": work, "INDEX": index.url}
        for release in RELEASES:
            if release == "bumped":
                run("uv", "lock", "--upgrade-package", BUMP, cwd=project, env=uv_env)
            with Engine("docker") as docker:
                docker.pull(base)
                for kind, (script, _) in IMAGES.items():
                    print(f"building {kind}, {release}", file=sys.stderr)
                    names = {"BASE": base, "IMAGE": image_name(registry, kind, release)}
                    run("bash", "-ec", script, cwd=work, env=docker.env | env | names)
                    (project / "uv").unlink(missing_ok=True)


def cells_for(node: Node, image: str, python: str) -> list[str]:
    os.sync()
    moved, started = loopback_bytes(), time.monotonic()
    node.pull(image)
    moved, pulled = loopback_bytes() - moved, time.monotonic()
    node.run(image, python, "-c", "import torch")
    return [f"{moved / 1e6:,.0f}", f"{pulled - started:.1f}", f"{time.monotonic() - started:.1f}"]


def table() -> str:
    columns = [f"{release}: {what}" for release in RELEASES for what in ("MB", "pulled, s", "ready, s")]
    lines = ["| engine | image | " + " | ".join(columns) + " |", "|---|---" + "|--:" * len(columns) + "|"]
    with tempfile.TemporaryDirectory(dir="/var/tmp") as storage, Registry(Path(storage)) as registry:
        base = f"{registry.host}/service:base"
        push_layout(real.base("python"), base)
        push_images(registry, base)
        for engine, new_node in NODES.items():
            for kind, (_, python) in IMAGES.items():
                cells = [engine, kind]
                with new_node() as node:
                    node.pull(base)
                    for release in RELEASES:
                        cells += cells_for(node, image_name(registry, kind, release), python)
                lines.append("| " + " | ".join(cells) + " |")
                print(lines[-1], file=sys.stderr)
    return "\n".join(lines)
