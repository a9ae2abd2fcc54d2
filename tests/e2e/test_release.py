"""The released files for Linux, where nothing else is installed."""

import json
import re
import shutil

import pytest
from support import real
from support.images import Layout
from support.registry import Registry
from support.system import KEPT, ROOT, run

pytestmark = [pytest.mark.full, pytest.mark.engine]
MAIN_JOB = ("build", "12.8", "--components", "runtime,cudnn", "--platform", "linux/amd64", "--push", "-t")


@pytest.fixture
def assert_runs_the_main_job(real_tool, registry, repo):
    """`start` takes variables as NAME=VALUE and the program's arguments, and returns what it printed."""

    def check(start):
        real.fetch("12.8", "runtime,nvrtc,cublas,cudnn")
        variables = [f"{name}={value}" for name, value in real_tool.env.items() if name.startswith("CUDALAYER_")]
        pushed = start(variables, *MAIN_JOB, f"{registry.host}/{repo}:1")
        assert pushed.strip().rpartition("@")[2] == real_tool.digest(*MAIN_JOB[1:], f"{registry.host}/{repo}:2")

    return check


@pytest.fixture(scope="module")
def old_debian():
    """The oldest release that apt's mirror still has, with Python and pip alone."""
    root = KEPT / "old-debian"
    if not (root / "usr/bin/pip").exists():
        shutil.rmtree(root, ignore_errors=True)
        mirror = run(ROOT / "ci/debian-site").strip() + "/debian"
        run("mmdebstrap", "--variant=essential", "--include=python3-pip", "bullseye", root, mirror)
    return root


def in_container(podman, *where):
    shared = ("-v", f"{KEPT}:{KEPT}:ro", "-v", f"{ROOT}/dist:/dist:ro")
    return lambda variables, *words: podman.run(
        *shared, *(f"-e{each}" for each in variables), *where, *words, network="host"
    )


@pytest.mark.parametrize("target", ["linux-amd64", "linux-arm64"])
def test_it_needs_only_glibc_2_28(target):
    program = real.released(target)
    needed = set(re.findall(r"NEEDED.*\[(.*?)\.so", run("readelf", "-d", program)))
    assert needed <= {"libc", "libm", "libdl", "libpthread", "ld-linux-x86-64", "ld-linux-aarch64"}
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", run("readelf", "-V", program)))) <= 28
    run("sha256sum", "--check", "SHA256SUMS", cwd=program.parent)


def test_in_the_minimal_image(assert_runs_the_main_job, podman, good):
    real.released("linux-amd64")
    start = in_container(podman, podman.pull_layout(good.folder), "/dist/cudalayer-linux-amd64")
    assert "openssl 3." in start([], "--version")
    assert_runs_the_main_job(start)


def test_doctor_mounted_alone(podman, good):
    mount = f"-v{real.released('linux-amd64')}:/cudalayer"
    done = podman.attempt(
        "run", "--rm", "--network=none", mount, podman.pull_layout(good.folder), "/cudalayer", "doctor", "--json"
    )
    assert json.loads(done.stdout)["libraries"]["libcudart.so.12"] == ["/usr/local/cuda/lib64/libcudart.so.12"]


@pytest.mark.parametrize("install", ["pip install -q --no-index -f /dist cudalayer", "dpkg -i /dist/*.deb >&2"])
def test_the_wheel_and_the_deb_on_an_old_debian(assert_runs_the_main_job, podman, old_debian, install):
    real.released("linux-amd64")
    script = f'{install} && exec cudalayer "$@"'
    assert_runs_the_main_job(in_container(podman, "--rootfs", f"{old_debian}:O", "sh", "-c", script, "sh"))


def test_for_arm64_under_qemu(assert_runs_the_main_job, real_tool, tmp_path):
    real.fetch("12.8", "runtime", "linux-arm64")
    real_tool("build", "12.8", "-c", "runtime", "--platform=arm64", "-o", "arm")
    root = Layout(real_tool.cwd / "arm").unpack(tmp_path / "root")
    emulated = ("qemu-aarch64-static", "-L", root, real.released("linux-arm64"))
    assert_runs_the_main_job(
        lambda variables, *words: run("env", "-i", f"HOME={tmp_path}", *variables, *emulated, *words)
    )


@pytest.mark.parametrize(
    "bundle", ["ssl/certs/ca-certificates.crt", "pki/tls/certs/ca-bundle.crt", "ssl/ca-bundle.pem", None]
)
def test_it_finds_each_distributions_roots(podman, good, certificates, tmp_path, bundle):
    files = {"etc/ssl/.wh..wh..opq": b""} | ({f"etc/{bundle}": certificates.ca.read_bytes()} if bundle else {})
    image = podman.pull_layout(good.child(tmp_path / "image", files))
    with Registry(tmp_path / "registry", tls=certificates) as server:
        mount = f"-v{real.released('linux-amd64')}:/cudalayer"
        done = podman.attempt(
            "run",
            "--rm",
            "--network=host",
            "--add-host=registry.test:127.0.0.1",
            mount,
            image,
            "/cudalayer",
            "inspect",
            f"registry.test:{server.port}/a:1",
        )
    assert ("has no image 1" if bundle else "certificate") in done.stderr
