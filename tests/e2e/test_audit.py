"""doctor, inspect, diff and sbom."""

import json
import shutil

import pytest
from support import real
from support.images import Layout, put, write_index
from support.libraries import LIB, driver
from support.system import run
from support.tool import BINARY


@pytest.mark.parametrize("folder", ["/usr/lib/x86_64-linux-gnu", "/usr/lib64", "gke"])
def test_the_image_finds_the_driver(good, cc, tmp_path, podman, probe, folder):
    host = tmp_path / "host/lib64"
    host.mkdir(parents=True)
    (host / "libcuda.so.570.1").write_bytes(driver(cc))
    image = podman.pull_layout(good.folder)
    if folder == "gke":
        (host / "libcuda.so.1").symlink_to("libcuda.so.570.1")
        out = podman.run(
            "--read-only", "--user=65532", "-v", f"{host.parent}:/usr/local/nvidia:ro", *probe, image, "/probe"
        )
    else:
        # As NVIDIA's hook does, this lists the driver's folder and runs the host's ldconfig on the container.
        script = 'root=$(jq -r .root.path "$(jq -r .bundle)/config.json")'
        script += f"; echo {folder} > $root/etc/ld.so.conf.d/00-nvcr.conf"
        hook = {"hookName": "createContainer", "path": "/bin/sh", "env": ["PATH=/usr/bin:/sbin"]}
        hook["args"] = ["sh", "-ec", script + '; ldconfig -r "$root"']
        mount = {
            "hostPath": f"{host}/libcuda.so.570.1",
            "containerPath": f"{folder}/libcuda.so.570.1",
            "options": ["ro", "bind"],
        }
        device = {"name": "0", "containerEdits": {"mounts": [mount], "hooks": [hook]}}
        (tmp_path / "gpu.json").write_text(
            json.dumps({"cdiVersion": "0.5.0", "kind": "nvidia.com/gpu", "devices": [device]})
        )
        # Podman reads specs from fixed folders only, so it gets a /var/run/cdi of its own.
        private = f'mkdir -p /run/cdi && mount -t tmpfs cdi /run/cdi && cp {tmp_path}/gpu.json /run/cdi && exec "$@"'
        words = ("podman", "run", "--rm", "--network=none", "--read-only", "--user=65532", "--device=nvidia.com/gpu=0")
        out = run("unshare", "--mount", "sh", "-c", private, "sh", *words, *probe, image, "/probe", env=podman.env)
    assert "nvrtc compiled a kernel\ndriver 12080\n" in out


@pytest.mark.parametrize(
    ("version", "status", "toolkits", "problem"),
    [
        (None, 0, ["no", "no", "no"], "there is no driver"),
        (11040, 0, ["compatible", "no", "no"], "libcudart.so.12 needs a driver for CUDA 12, but this one is for 11.4"),
        (12040, 0, ["yes", "compatible", "no"], None),
        (13000, 0, ["yes", "yes", "yes"], None),
        (13000, 803, ["yes", "yes", "yes"], "does not match the kernel's module"),
    ],
)
def test_doctor(good, cc, tmp_path, podman, version, status, toolkits, problem):
    """In our image, with the tool and the libraries that it needs mounted."""
    (tmp_path / "nvidia/lib64").mkdir(parents=True)
    (tmp_path / "tool").mkdir()
    if version:
        (tmp_path / "nvidia/lib64/libcuda.so.555.42").write_bytes(driver(cc, version, status))
        (tmp_path / "nvidia/lib64/libcuda.so.1").symlink_to("libcuda.so.555.42")
    for words in (line.split() for line in run("ldd", BINARY).splitlines() if "=>" in line):
        if not words[0].startswith(("libc.", "libm.", "libresolv.")):
            shutil.copy(words[2], tmp_path / "tool")
    (tmp_path / "tool/libnvrtc.so.12").write_bytes(b"")
    mounts = (
        "-v",
        f"{tmp_path}/nvidia:/usr/local/nvidia",
        "-v",
        f"{tmp_path}/tool:/tool",
        "-v",
        f"{BINARY}:/cudalayer",
    )
    image = podman.pull_layout(good.folder)
    path = ("-e", "LD_LIBRARY_PATH=/tool:/usr/local/nvidia/lib64")
    done = podman.attempt("run", "--rm", "--network=none", *mounts, *path, image, "/cudalayer", "doctor", "--json")
    found = json.loads(done.stdout)
    assert [found["toolkits"][name] for name in ("11.8", "12.8", "13.0")] == toolkits
    assert (done.returncode, [problem in each["problem"] for each in found["problems"]]) == (
        (1, [True]) if problem else (0, [])
    )
    assert found["libraries"]["libnvrtc.so.12"] == ["/tool/libnvrtc.so.12", f"/{LIB}libnvrtc.so.12"]
    assert found["in_container"]
    assert not version or found["driver"]["version"] == "555.42"


def test_inspect_and_diff(tool):
    tool("build", "12.1", "-c", "runtime,cudnn,nccl", "-o", "old.tar", "--format", "docker")
    tool("build", "12.1", "-c", "runtime,cudnn@9.10.2.21,nccl", "-o", "new", "--env", "A=\x1b[2J")
    assert tool("inspect", "old.tar").startswith("linux/amd64: CUDA 12.1.1, 17.")
    (new,) = tool.json("inspect", "oci:new")
    sizes = {layer["component"]: layer["size"] for layer in new["layers"]}
    assert (new["driver"], list(sizes)[1:]) == ("525", ["runtime", "nvrtc", "cublas", "cudnn", "nccl"])
    (diff,) = tool.json("diff", "old.tar", "oci:new")
    assert [(c["name"], c["old"], c["new"]) for c in diff["changes"]] == [
        ("cudnn", "9.1.0.70", "9.10.2.21"),
        ("A", "", "\x1b[2J"),
    ]
    assert (diff["pull"], diff["pull_unpacked"] - diff["pull"]) == (sizes["cudnn"] + sizes[""], sizes["nccl"])
    assert "\x1b" not in tool("diff", "old.tar", "oci:new")
    assert "the same image" in tool("diff", "old.tar", "old.tar")


def test_diff_names_a_platform_that_only_one_image_has(tool):
    tool("build", "12.1", "-c", "runtime", "--base=scratch", "--platform=amd64,arm64", "-o", "both")
    tool("build", "12.1", "-c", "runtime", "--base=scratch", "--platform=amd64", "-o", "one")
    assert "linux/arm64: only in the old image" in tool("diff", "oci:both", "oci:one")
    assert tool.json("diff", "oci:one", "oci:both")[1] == {"platform": "linux/arm64", "only_in": "new"}
    both = Layout(tool.cwd / "both")
    both.path(both.root["manifests"][1]).unlink()
    assert "--platform chooses one" in tool.fails("inspect", "oci:both")
    assert "linux/amd64" in tool("inspect", "oci:both", "--platform=amd64")


def test_the_sbom_of_a_child_is_dated_in_utc(tool):
    tool("build", "12.1", "-c", "runtime", "--base=scratch", "-o", "out")
    image = Layout(tool.cwd / "out")
    config = put(image.folder, "config.v1+json", image.config | {"created": "2025-03-01T23:30:00.25-08:00"})
    write_index(image.folder, put(image.folder, "manifest.v1+json", image.manifest | {"config": config}))
    assert json.loads(tool("sbom", "oci:out"))["creationInfo"]["created"] == "2025-03-02T07:30:00Z"


def test_the_sbom_is_valid_and_reproducible(real_tool):
    wheel = real.fetch("12.8", "runtime")["runtime"]
    real.fetch("12.8", "runtime", "linux-arm64")
    for name in ("a.tar", "b.tar"):
        real_tool("build", "12.8", "-c", "runtime,stubs", "--platform=amd64,arm64", "-t", name[0], "-o", name)
    text = real_tool("sbom", "a.tar")
    assert real_tool("sbom", "b.tar") == text
    run("pyspdxtools", "-i", real_tool.write("sbom.spdx.json", text))
    packages = {p["externalRefs"][0]["referenceLocator"]: p for p in json.loads(text)["packages"]}
    runtime = packages[f"pkg:pypi/nvidia-cuda-runtime-cu12@12.8.90?file_name={wheel.name}"]
    assert runtime["checksums"][0]["checksumValue"] == real.pins("12.8")["runtime"]["linux-amd64"]["sha256"]
    assert len([purl for purl in packages if purl.startswith("pkg:deb/debian/libc6@")]) == 2
    assert all("&distro=debian-13" in purl for purl in packages if purl.startswith("pkg:deb/"))
    assert all(purl.endswith("&upstream=glibc") for purl in packages if "/libc6@" in purl)


@pytest.mark.full
def test_oras_finds_the_sbom_and_cosign_signs_the_image(real_tool, registry, repo):
    real.fetch("12.8", "runtime")
    image = real_tool("build", "12.8", "-c", "runtime", "--push", "-t", f"{registry.host}/{repo}:1").strip()
    options = {"cwd": real_tool.cwd, "env": real_tool.env | {"COSIGN_PASSWORD": "", "CUDALAYER_SPECS": ""}}
    assert "application/spdx+json" in run("oras", "discover", "--plain-http", image, **options)
    run("cosign", "generate-key-pair", **options)
    run("cosign", "signing-config", "create", "--out", "offline.json", **options)
    run("cosign", "sign", "--yes", "--key", "cosign.key", "--signing-config", "offline.json", image, **options)
    assert image.split("@")[1] in run(
        "cosign", "verify", "--key", "cosign.pub", "--insecure-ignore-tlog", image, **options
    )
