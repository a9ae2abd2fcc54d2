"""The bytes that three torch applications put in a registry, on our images and on a plain base."""

import itertools
import json
import tempfile
from pathlib import Path

from support import real
from support.engines import Engine
from support.registry import Registry, push_layout
from support.servers import Index
from support.system import ROOT, run
from support.tool import BINARY

RELEASES = ["2.8.0", "2.9.0", "2.10.0"]
DOCKERFILE = ROOT / "examples/python/torch-pip.Dockerfile"


def pushed_bytes(shared: bool) -> list[int]:
    """What each application adds to one repository, which holds the base from the start."""
    with (
        tempfile.TemporaryDirectory(dir="/var/tmp") as work,
        Registry(Path(work)) as registry,
        Index(real.WHEELS) as index,
        Engine("podman") as podman,
    ):
        repository = f"{registry.host}/apps"
        push_layout(real.base("python"), f"{repository}:base")
        Path(work, "pip.conf").write_text(f"[global]\nindex-url = {index.simple}\n")
        blobs = registry.storage / "docker/registry/v2/blobs"
        totals = [sum(path.stat().st_size for path in blobs.rglob("data"))]
        for release in RELEASES:
            real.fetch_with_dependencies(f"torch=={release}")
            base = f"{repository}:base"
            if shared:
                words = ["--for", f"torch=={release}", "--base", base, "--push", "-t", f"{repository}:cuda-{release}"]
                built = run(BINARY, "build", *words, "--index-url", index.simple, "--cache-dir", work, "--json")
                base = json.loads(built)[0]["tags"][0]
            podman.pull(base)
            arguments = [f"--build-arg=BASE={base}", f"--build-arg=TORCH={release}"]
            arguments += ["-v", f"{work}/pip.conf:/etc/pip.conf:ro"]
            image = f"{repository}:{release}"
            podman(
                "build",
                "--network=host",
                "--layers=false",
                *arguments,
                "-t",
                image,
                "-f",
                DOCKERFILE,
                DOCKERFILE.parent,
            )
            podman("push", "--tls-verify=false", image)
            podman("rmi", image)
            totals.append(sum(path.stat().st_size for path in blobs.rglob("data")))
        return [after - before for before, after in itertools.pairwise(totals)]


def table() -> str:
    ours, plain = pushed_bytes(shared=True), pushed_bytes(shared=False)
    rows = [*zip((f"pushed for torch {release}" for release in RELEASES), ours, plain, strict=True)]
    rows.append(("stored for all three", sum(ours), sum(plain)))
    lines = [f"| {name} | {a / 1e9:.2f} GB | {b / 1e9:.2f} GB | {a / b:.0%} |" for name, a, b in rows]
    return "\n".join(["| | on cudalayer | plain pip | share |", "|---|--:|--:|--:|", *lines])
