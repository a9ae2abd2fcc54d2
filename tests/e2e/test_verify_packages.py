"""verify, on made-up applications and Python packages."""

import itertools

import pytest
from support.libraries import LIB, cudart

SITE = "venv/lib/python3.11/site-packages/"
TO_PIP_COPIES = "-Wl,--disable-new-dtags,-rpath,$ORIGIN/../../nvidia/curand/lib"


def package(name, version, files=None, requires=()):
    info = f"{name.replace('-', '_')}-{version}.dist-info/"
    metadata = f"Name: {name}\nVersion: {version}\n" + "".join(f"Requires-Dist: {each}\n" for each in requires)
    record = "".join(f"{path},,\n" for path in files or ())
    described = (files or {}) | {info + "METADATA": metadata.encode(), info + "RECORD": record.encode()}
    return {SITE + path: content for path, content in described.items()}


@pytest.fixture
def verify(tool, good, tmp_path):
    numbers = itertools.count()

    def verify(entries, env=None, status=1, **settings):
        image = good.child(tmp_path / f"child{next(numbers)}", entries, env, **settings)
        (verdict,) = tool.json("verify", f"oci:{image}", status=status)
        return verdict

    return verify


@pytest.fixture
def pip_curand(cc):
    return package("nvidia-curand-cu12", "10.3", {"nvidia/curand/lib/libcurand.so.10": cc.needing("libcurand.so.10")})


def torch(cc, *needed, requires=(), options=()):
    files = {"torch/lib/libtorch_global_deps.so": cc.needing("libtorch_global_deps.so", *needed, options=options)}
    return package("torch", "2.8.0", files | {"torch/lib/libc10.so": cc.needing("libc10.so")}, requires)


def only(findings):
    (finding,) = findings
    return f"{finding['code']}: {finding['problem']}; fix: {finding['fix']}"


def test_a_finding_names_the_package_and_the_build_that_supplies_it(verify, cc):
    verdict = verify(torch(cc, "libcudnn.so.9", "libnccl.so.2", requires=["nvidia-cudnn-cu12==9.10.2.21"]))
    assert (verdict["verdict"], verdict["loads"]) == ("will-not-load", False)
    assert only(verdict["findings"]) == (
        "missing-library: torch 2.8.0 needs libcudnn.so.9 and libnccl.so.2, which the loader does not find; "
        "fix: `cudalayer build --for torch==2.8.0` supplies what is missing"
    )


def test_a_program_gets_the_components_that_it_lacks_beside_those_there(verify, cc):
    found = only(verify({"opt/a.so": cc.needing("a.so", "libcudnn.so.8", "libcublasLt.so.12")})["findings"])
    assert "`cudalayer build 12.8 --components cublas,cudnn@8.9.6.50,nvjitlink,nvrtc,runtime`" in found


def test_fifty_files_for_another_generation_are_one_finding(verify, cc):
    old = cc.needing("old.so", "libcudart.so.11.0", "libcublas.so.11", "libcurand.so.10")
    files = {f"engine/{number}.so": old for number in range(50)}
    assert only(verify(package("engine", "1.0", files))["findings"]).startswith(
        "wrong-generation: engine 1.0 is for CUDA 11, but CUDA 12 is here"
    )
    assert "and 47 more are for CUDA 11" in only(verify(files)["findings"])


def test_a_pip_copy_loads_by_rpath_and_by_a_known_preload(verify, cc, pip_curand):
    for options in ([TO_PIP_COPIES], []):
        verdict = verify(torch(cc, "libcurand.so.10", options=options) | pip_curand, status=0)
        assert (verdict["verdict"], verdict["notes"]) == ("will-load", [])


def test_an_extension_of_torch_has_what_torch_loaded(verify, cc, pip_curand):
    extension = package("kernels", "1", {"kernels/_C.so": cc.needing("_C.so", "libc10.so", "libcurand.so.10")})
    assert verify(torch(cc) | extension | pip_curand, status=0)["verdict"] == "will-load"
    assert "kernels 1 needs libc10.so" in verify(extension | pip_curand)["findings"][0]["problem"]


def test_it_depends_where_nothing_is_known_to_preload(verify, cc, pip_curand):
    engine = package("engine", "1", {"engine/gpu.so": cc.needing("gpu.so", "libcurand.so.10")})
    verdict = verify(engine | pip_curand)
    assert (verdict["verdict"], verdict["loads"]) == ("depends", False)
    assert only(verdict["findings"]).startswith("no-preloader: engine 1 needs libcurand.so.10, which is in /venv/")
    assert "only if the application imports torch first" in only(
        verify(engine | pip_curand | torch(cc), status=0)["notes"]
    )
    on_path = {"LD_LIBRARY_PATH": f"/{SITE}nvidia/curand/lib:/usr/local/nvidia/lib64"}
    assert verify(engine | pip_curand, on_path, status=0)["verdict"] == "will-load"


def test_what_a_framework_opens_by_name_is_needed_and_its_plug_ins_are_not(verify, cc):
    translator = {"ctranslate2.libs/libctranslate2-1.so.4": cc.needing("libctranslate2-1.so.4")}
    assert only(verify(package("ctranslate2", "4.6.0", translator))["findings"]).startswith(
        "missing-at-run-time: ctranslate2 4.6.0 needs libcublas.so.12 at run time"
    )
    provider = "onnxruntime/capi/libonnxruntime_providers_{}.so".format
    files = {provider("cuda"): cc.needing("a.so", "libcudart.so.12")}
    files[provider("tensorrt")] = cc.needing("b.so", "libcudart.so.12", "libnvinfer.so.10")
    runtime = package("onnxruntime-gpu", "1.20.0", files)
    assert verify(runtime, status=0)["verdict"] == "will-load"
    del runtime[SITE + provider("cuda")]
    assert "of onnxruntime-gpu 1.20.0 is gone" in only(verify(runtime)["findings"])


def test_required_wheels_must_be_there_in_their_versions(verify, cc, pip_curand):
    toolkit = package("cuda-toolkit", "12.8.1", requires=['nvidia-curand-cu12==10.4.*; extra == "curand"'])
    needs = ["cuda-toolkit[curand]", "nvidia-nccl-cu12", 'nvidia-cufft-cu12; sys_platform == "win32"']
    verdict = verify(torch(cc, requires=needs) | toolkit | pip_curand)
    assert verdict["loads"]
    assert only(verdict["findings"]).startswith(
        "wrong-wheel: torch 2.8.0 requires nvidia-curand-cu12==10.4.* (10.3 is installed) and nvidia-nccl-cu12 (none is"
    )


def test_notes_do_not_fail_the_gate(verify, cc):
    opencv = package("opencv-python", "4.12", {"cv2/cv2.abi3.so": cc.needing("cv2.abi3.so", "libGL.so.1")})
    verdict = verify(opencv | package("triton", "3.4.0"), status=0)
    assert [note["code"] for note in verdict["notes"]] == ["system-library", "no-compiler"]
    assert "apt-get install libgl1" in verdict["notes"][0]["fix"]
    assert verify(package("triton", "3.4.0") | {"usr/bin/gcc": b""}, status=0)["notes"] == []


def test_an_installers_cache_does_not_count_but_a_venv_beside_it_does(verify, cc):
    user = cc.needing("user.so", "libcudnn.so.9")
    assert verify({"root/.cache/uv/archive-v0/a/user.so": user}, status=0)["loads"]
    assert not verify({f"root/.cache/pypoetry/virtualenvs/app/{SITE}user.so": user})["loads"]


def test_one_file_under_two_names_is_one_copy(verify, cc):
    user = cc.needing("libuser.so", "libcudart.so.12", "libown.so", options=["-Wl,-rpath,$ORIGIN/own"])
    files = {LIB + "libcudart.so.12": cudart(), "env/lib/libcudart.so.12": [LIB + "libcudart.so.12"]}
    files |= {"a/libuser.so": user, "env/libuser.so": ["a/libuser.so"], "env/own/libown.so": cc.needing("libown.so")}
    assert verify(files | {SITE + "nvidia/lib/libcudart.so.12": f"/{LIB}libcudart.so.12"}, status=0)["loads"]


@pytest.mark.parametrize(
    ("entries", "settings", "said"),
    [
        ({"usr/local/cuda": 0o750}, {"User": "nonroot"}, "the user nonroot may not enter /usr/local/cuda; fix: chmod"),
        ({"etc/ld.so.cache": b""}, {}, "fix: run ldconfig, since /etc/ld.so.cache is missing or damaged"),
        ({LIB + "libcudart.so.12": "/opt/gone"}, {}, "libcudart.so.12 is a link to /opt/gone, which does not exist"),
        ({LIB + ".wh.libcudart.so.12": b""}, {}, "a later layer removed /usr/local/cuda/lib64/libcudart.so.12"),
        ({"lib64": 0o755}, {}, "cannot-start: the programs' loader /lib64/ld-linux-x86-64.so.2 does not exist"),
        ({}, {"User": "nobody-here"}, "cannot-start: it runs as nobody-here"),
    ],
)
def test_a_fix_names_the_real_cause(verify, entries, settings, said):
    assert said in only(verify(entries, **settings)["findings"])
