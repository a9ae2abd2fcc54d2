"""Real wheels and real Debian bases, fetched by name with pip and apt."""

import contextlib
import fcntl
import hashlib
import os
import shutil
import sys
import tempfile
import tomllib

from .images import write_layout
from .system import KEPT, ROOT, run

WHEELS = KEPT / "wheels"
SERVICE = ROOT / "examples/torch-service"
# CUDALAYER_TEST_BUILT lists the targets whose files in dist/ are to be taken as they are.
BUILT = set(os.environ.get("CUDALAYER_TEST_BUILT", "").split())
BASES = {
    "python": "python3-pip,python3-venv,r-base-core",
    "tools": "r-base-core,make,g++,cmake,pocl-opencl-icd,default-jdk-headless",
}


def pins(toolkit):
    return tomllib.loads((ROOT / f"specs/toolkits/{toolkit}.toml").read_text())["pins"]


@contextlib.contextmanager
def alone(job):
    """Suites that run side by side share what is kept, so they take turns at each job that adds to it."""
    KEPT.mkdir(parents=True, exist_ok=True)
    with (KEPT / f"{job}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def download(*requirements, options=("--no-deps",)):
    """pip writes to a folder of its own, so that no index serves half a wheel."""
    incoming = KEPT / "incoming"
    pip = (sys.executable, "-m", "pip", "download", "--no-cache-dir", "--only-binary=:all:")
    with alone("wheels"):
        WHEELS.mkdir(exist_ok=True)
        run(*pip, "-d", incoming, *options, *requirements)
        for wheel in incoming.glob("*.whl"):
            if not (WHEELS / wheel.name).exists():
                (WHEELS / wheel.name).hardlink_to(wheel)


def fetch(toolkit, components, platform="linux-amd64"):
    """The paths of a toolkit's pinned wheels, by component."""
    paths = {}
    for name in components.split(","):
        paths[name] = WHEELS / pins(toolkit)[name][platform]["file"]
        project, version, *_, tags = paths[name].stem.split("-")
        if not paths[name].exists():
            # Some versions have two files for one platform, and the hash chooses.
            with tempfile.NamedTemporaryFile("w", buffering=1) as wanted:
                wanted.write(f"{project}=={version} --hash=sha256:{pins(toolkit)[name][platform]['sha256']}\n")
                download("-r", wanted.name, options=["--no-deps", "--platform", tags.split(".")[0]])
    return paths


def fetch_with_dependencies(*requirements):
    """For the bases' Python."""
    done = KEPT / ("fetched-" + hashlib.sha256(" ".join(requirements).encode()).hexdigest()[:12])
    if not done.exists():
        download(*requirements, options=["--python-version", "3.11", "--find-links", WHEELS])
        done.touch()


def fetch_service():
    fetch_with_dependencies(*tomllib.loads((SERVICE / "pyproject.toml").read_text())["project"]["dependencies"])


def service(folder, index):
    """The example of a torch service, locked against `index`. Returns the environment in which uv did that."""
    fetch_service()
    shutil.copytree(SERVICE, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.yaml"))
    env = {
        "PATH": os.environ["PATH"],
        "UV_DEFAULT_INDEX": index.simple,
        "UV_PYTHON": sys.executable,
        "UV_NO_CACHE": "1",
    }
    with (folder / "pyproject.toml").open("a") as file:
        # The index has the wheels of this platform alone.
        platform = "platform_machine == 'x86_64' and sys_platform == 'linux' and python_version == '3.11'"
        file.write(f'[tool.uv]\nenvironments = ["{platform}"]\n')
    run("uv", "lock", cwd=folder, env=env)
    return env


def released(target):
    """The released program for a target such as linux-amd64, built from this checkout."""
    if target not in BUILT:
        with alone("release"):
            run(ROOT / "ci/release", target)
        BUILT.add(target)
    return next((ROOT / "dist").glob(f"cudalayer-{target}*"))


def debian():
    """A folder with the minimal base's packages as apt gives them today, and their pins."""
    folder = KEPT / "debian"
    with alone("debian"):
        if not (folder / "minimal.toml").exists():
            run(ROOT / "ci/debian-packages", folder)
    return folder


def base(name):
    """A layout with Debian 12 and the packages of BASES[name]."""
    layout = KEPT / f"base-{name}-{hashlib.sha256(BASES[name].encode()).hexdigest()[:8]}"
    with alone("base"):
        if not (layout / "index.json").exists():
            tar = KEPT / "base.tar"
            docs = "--dpkgopt=path-exclude=/usr/share/doc/*"
            run("mmdebstrap", "--variant=minbase", f"--include={BASES[name]}", docs, "bookworm", tar)
            write_layout(layout, [tar.read_bytes()], {"config": {"Cmd": ["/bin/bash"]}})
            tar.unlink()
    return layout


def poetry(version):
    """That version's program, in a venv of its own."""
    venv = KEPT / f"poetry-{version}"
    with alone("poetry"):
        if not (venv / "complete").exists():
            run(sys.executable, "-m", "venv", "--clear", "--without-pip", venv)
            run(sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", f"poetry=={version}")
            (venv / "complete").touch()
    return venv / "bin/poetry"
