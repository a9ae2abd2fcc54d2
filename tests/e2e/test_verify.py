"""verify, on CUDA's own libraries and on installed folders."""

import sys

import pytest
from support import real
from support.images import Layout, put, write_index
from support.libraries import LIB, cudart, driver
from support.system import run

# What is broken, the finding, and whether CUDA still loads.
BREAKS = {
    "nothing": (None, True),
    "triton's own copy": (None, True),
    "libstdc++ removed": ("missing-library", False),
    "library removed": ("missing-library", False),
    "builtins removed": ("missing-at-run-time", False),
    "cache removed": ("not-on-path", False),
    "cut short": ("not-loadable", False),
    "another cpu": ("not-loadable", False),
    "newer glibc": ("missing-symbol", False),
    "newer nvjitlink": ("missing-symbol", False),
    "stub on the path": ("driver-on-path", True),
    "second copy": ("second-copy", True),
    "mixed generations": ("mixed-generations", True),
    "all gpus": ("all-gpus-visible", True),
    "gke path": ("no-gke-path", True),
}


def broken(how, cc, folder):
    """A layer's entries, and changes to the environment."""

    def needing(soname, version):
        (folder / "map").write_text(f"{version} {{ global: later; }};")
        cc("int later(void) { return 1; }", soname, "-nostdlib", "-Wl,--version-script=map")
        return cc("int later(void); int f(void) { return later(); }", "libcudart.so.12", "-nostdlib", f"./{soname}")

    runtime, pip = LIB + "libcudart.so.12", "venv/site-packages/nvidia/"
    return {
        "nothing": lambda: ({}, {}),
        "triton's own copy": lambda: ({"venv/triton/backends/nvidia/lib/libcudart.so.12": cudart()}, {}),
        "libstdc++ removed": lambda: (
            {"usr/lib/x86_64-linux-gnu/.wh.libstdc++.so.6": b""}
            | {runtime: cc("int f;", "libcudart.so.12", "-Wl,--no-as-needed", "-lstdc++")},
            {},
        ),
        "library removed": lambda: ({LIB + ".wh.libcudart.so.12": b""}, {}),
        "builtins removed": lambda: ({LIB + ".wh.libnvrtc-builtins.so" + end: b"" for end in ("", ".12.8")}, {}),
        "cache removed": lambda: ({"etc/.wh.ld.so.cache": b""}, {}),
        "cut short": lambda: ({runtime: cudart()[:500]}, {}),
        "another cpu": lambda: ({runtime: cudart(platform="linux-arm64")}, {}),
        "newer glibc": lambda: ({runtime: needing("libm.so.6", "GLIBC_2.99")}, {}),
        "newer nvjitlink": lambda: ({runtime: needing("libnvJitLink.so.12", "libnvJitLink.so.12")}, {}),
        "stub on the path": lambda: (
            {"stubs/libcuda.so.1": driver(cc)},
            {"LD_LIBRARY_PATH": "/stubs:/usr/local/nvidia/lib64"},
        ),
        "second copy": lambda: ({pip + "cuda_runtime/lib/libcudart.so.12": cudart()}, {}),
        "mixed generations": lambda: ({pip + "cu13/lib/libcudart.so.13": cudart("13.0")}, {}),
        "all gpus": lambda: ({}, {"NVIDIA_VISIBLE_DEVICES": "all"}),
        "gke path": lambda: ({}, {"LD_LIBRARY_PATH": "/opt/lib"}),
    }[how]()


@pytest.mark.parametrize("how", BREAKS)
def test_verify_agrees_with_a_container(tool, good, cc, tmp_path, podman, probe, how):
    code, loads = BREAKS[how]
    image = good.child(tmp_path / "child", *broken(how, cc, tmp_path))
    (verdict,) = tool.json("verify", f"oci:{image}", status=1 if code else 0)
    assert [finding["code"] for finding in verdict["findings"]][:1] == [code] * bool(code)
    assert verdict["loads"] == loads
    loaded = podman.pull_layout(image)
    assert (podman.attempt("run", "--rm", "--network=none", *probe, loaded, "/probe").returncode == 0) == loads


def test_verify_on_an_image_in_nvidias_style(tool, good, cc, tmp_path):
    files = {
        "usr/local/.wh.cuda": b"",
        "etc/.wh.ld.so.cache": b"",
        "usr/local/cuda-12.8/lib64": "targets/x86_64-linux/lib",
    }
    lib = "usr/local/cuda-12.8/targets/x86_64-linux/lib/"
    files |= {lib + "libcudart.so.12.8.90": cudart(), lib + "libcudart.so.12": "libcudart.so.12.8.90"}
    files |= {lib + "stubs/libcuda.so": driver(cc), "usr/local/cuda-12.8/compat/libcuda.so.1": driver(cc)}
    env = {"LD_LIBRARY_PATH": "/usr/local/nvidia/lib64:/usr/local/cuda/lib64", "NVIDIA_VISIBLE_DEVICES": "all"}
    image = Layout(good.child(tmp_path / "a", files)).child(tmp_path / "b", {"usr/local/cuda": "cuda-12.8"}, env)
    out = tool("verify", f"oci:{image}", status=1)
    assert out.startswith("all-gpus-visible: ")
    assert "\n  fix: " in out
    assert tool("verify", f"oci:{image}", "--ignore", "all-gpus-visible").endswith("(libraries checked: 1)\n")


@pytest.mark.parametrize("part", ["blob", "diff ID"])
def test_verify_checks_digests(tool, good, tmp_path, part):
    image = Layout(good.child(tmp_path / "child"))
    if part == "blob":
        image.path(image.layers[-1]).write_bytes(bytes(image.layers[-1]["size"]))
    else:
        image.config["rootfs"]["diff_ids"][0] = "sha256:" + "0" * 64
        manifest = image.manifest | {"config": put(image.folder, "config.v1+json", image.config)}
        write_index(image.folder, put(image.folder, "manifest.v1+json", manifest))
    assert tool("verify", f"oci:{image.folder}", status=1).startswith("damaged: layer ")


def test_verify_takes_a_scratch_image(real_tool):
    real.fetch("12.8", "runtime,nvrtc")
    real_tool("build", "12.8", "-c", "runtime,nvrtc", "--base=scratch", "--compression=zstd", "-o", "image.tar")
    assert real_tool.json("verify", "image.tar") == [
        {"platform": "linux/amd64", "verdict": "will-load", "loads": True, "libraries": 3, "users": 0}
        | {"findings": [], "notes": []}
    ]


def test_a_folder_is_verified_inspected_and_diagnosed(real_tool, cc):
    real.fetch("12.8", "runtime,nvrtc")
    run(sys.executable, "-m", "venv", "--without-pip", real_tool.cwd / "venv")
    real_tool("install", "12.8", "-c", "runtime,nvrtc", "--prefix=cuda", "--venv=venv")
    lib = real_tool.cwd / "cuda/lib64"
    assert real_tool("verify", "cuda").endswith("CUDA will load (libraries checked: 3)\n")
    (held,) = real_tool.json("inspect", "cuda")
    assert (held["cuda"], [each["component"] for each in held["components"]]) == ("12.8.1", ["runtime", "nvrtc"])
    assert held["size"] > (lib / "libnvrtc.so.12").stat().st_size
    assert real_tool.json("doctor", "cuda", status=1)["libraries"]["libcudart.so.12"][0] == f"{lib}/libcudart.so.12"

    plugin = next((real_tool.cwd / "venv").glob("lib/*/site-packages")) / "plugin.so"
    plugin.write_bytes(cc.needing("plugin.so", "libcurand.so.10"))
    assert f"{plugin} needs libcurand.so.10" in real_tool("verify", "cuda", status=1)
    assert f"{plugin} needs libcurand.so.10" in real_tool("doctor", "cuda", status=1)

    plugin.unlink()
    (lib / "libcudart.so.12").write_bytes(cudart()[:500])
    (verdict,) = real_tool.json("verify", "cuda", status=1)
    assert [finding["code"] for finding in verdict["findings"]] == ["damaged", "not-loadable"]


def test_a_folder_for_windows_is_held_to_its_hashes(real_tool):
    real.fetch("12.8", "runtime", "windows-amd64")
    real_tool("install", "12.8", "-c", "runtime", "--platform=windows-x64", "--prefix=cuda")
    assert "are as they were installed" in real_tool("verify", "cuda")
    (real_tool.cwd / "cuda/bin/cudart64_12.dll").unlink()
    assert real_tool("verify", "cuda", status=1).startswith("damaged: bin/cudart64_12.dll")


def test_no_damage_to_an_elf_file_ends_the_program(tool, good, cc, tmp_path):
    whole = cc.needing("libuser.so", "libcudart.so.12")
    places = [*range(0, 1500, 3), *range(len(whole) - 4200, len(whole) - 3000, 3)]
    damaged = {f"opt/{at}.so": whole[:at] + b"\xff" + whole[at + 1 :] for at in places}
    (verdict,) = tool.json("verify", f"oci:{good.child(tmp_path / 'child', damaged)}", status=1)
    assert 100 < verdict["users"] < len(damaged)
