"""What earlier releases stored still opens. support/released.py says how the fixtures were made."""

import json
import shutil

import pytest
from support import released
from support.images import Layout
from support.system import snapshot
from support.tool import Tool

NAMES = ("plain", "both", "based", "zstd", "glued")


@pytest.fixture(params=sorted(released.RELEASED.iterdir()), ids=lambda folder: folder.name)
def stored(request):
    return request.param


@pytest.fixture
def tool(tmp_path, stored):
    """In a folder with the release's spec and lock, and with no catalogue that knows their toolkit."""
    tool = Tool(tmp_path, CUDALAYER_FIND_LINKS="packages", CUDALAYER_OFFLINE="1")
    released.write_inputs(tool.cwd)
    shutil.copytree(stored, tool.cwd, dirs_exist_ok=True)
    return tool


def records_in(lock, name):
    (image,) = (image for image in json.loads(lock.read_text())["images"] if image["name"] == name)
    return {
        platform.partition("/")[2]: [each["record"] for each in (plan["base"], *plan["layers"]) if "record" in each]
        for platform, plan in image["platforms"].items()
    }


@pytest.mark.parametrize("name", NAMES)
def test_every_layer_of_an_old_lock_is_made_again(tool, stored, name):
    tool("build", "--lock", "cudalayer.lock", "--image", name, "-o", "out")
    for arch, records in records_in(stored / "cudalayer.lock", name).items():
        image = Layout(tool.cwd / "out", arch)
        assert records
        assert {record["diff_id"] for record in records} < set(image.config["rootfs"]["diff_ids"])
        assert name == "zstd" or {record["digest"] for record in records} < {layer["digest"] for layer in image.layers}


@pytest.mark.parametrize("name", NAMES[:3])
@pytest.mark.parametrize("words", [(), ("--repack",)])
def test_an_image_with_no_with_keeps_its_tag_and_digest(tool, stored, name, words):
    expected = (stored / "images.txt").read_text().splitlines()[NAMES.index(name)]
    assert tool("build", "--lock", "cudalayer.lock", "--image", name, *words) == expected + "\n"
    # Only this one has a user, and so no promise that its digest stays.
    assert ("note" in tool.said) == (name == "plain")


@pytest.mark.parametrize("stored", [lock.parents[1] for lock in released.RELEASED.glob("*/application/cudalayer.lock")])
def test_every_layer_of_an_applications_old_lock_is_made_again(tool, stored):
    released.write_application(tool.cwd)
    tool("build", "--lock", "application/cudalayer.lock", "--repack", "-o", "out")
    (image,) = json.loads((stored / "application/cudalayer.lock").read_text())["images"]
    (layer,) = image["platforms"]["linux/amd64"]["package_layers"]
    assert layer["record"]["digest"] in {each["digest"] for each in Layout(tool.cwd / "out").layers}


@pytest.mark.parametrize("stored", [released.RELEASED / "0.2.0"])
def test_an_old_lock_that_guessed_pythons_patch_level_opens_with_a_warning(tool, stored):
    released.write_application(tool.cwd)
    released.write_marked_pins(tool.cwd)
    tool("build", "--lock", "marked.lock", "-o", "out")
    assert "the lock's packages were not chosen for Python 3.12.1" in tool.said
    (image,) = json.loads((stored / "marked.lock").read_text())["images"]
    (layer,) = image["platforms"]["linux/amd64"]["package_layers"]
    assert layer["record"]["digest"] in {each["digest"] for each in Layout(tool.cwd / "out").layers}


def test_an_old_spec_gives_the_layers_that_it_gave(tool, stored):
    tool("lock", "cudalayer.toml", "--specs", "specs", "--repack")
    for name in ("both", "based", "glued"):
        new, old = (records_in(folder / "cudalayer.lock", name)["amd64"] for folder in (tool.cwd, stored))
        assert [record["digest"] for record in new] == [record["digest"] for record in old]


def test_locking_again_needs_no_wheel_that_the_old_lock_knew(tool):
    tool.write("cudalayer.toml", released.SPEC.partition('[[image]]\nname = "glued"')[0])
    for wheel in tool.cwd.glob("packages/*.whl"):
        wheel.unlink()
    tool("lock", "cudalayer.toml", "--specs", "specs")
    assert json.loads((tool.cwd / "cudalayer.lock").read_text())["lock_format"] == 3


def test_an_old_lock_asks_the_snapshot_of_its_own_time(tool, index, stored):
    tool.write("later/minimal.toml", f'snapshot = "{index.url}"\ntimestamp = "20990101T000000Z"\n')
    next(tool.cwd.glob("packages/*.deb")).unlink()
    tool.fails("build", "--lock", "cudalayer.lock", "--image=plain", "--specs=later", env={"CUDALAYER_OFFLINE": None})
    # A lock of 0.1.0 holds no time, and means the one that its release shipped.
    time = "20261231T000000Z" if stored.name == "0.1.0" else "1"
    assert index.log == [f"GET /debian/{time}/pool/system_1_amd64.deb"]


@pytest.mark.parametrize("stored", [released.RELEASED / "0.1.0"])
def test_r_finds_its_package_in_a_folder_that_has_no_profile(tool, stored):
    released.restore_folder(stored / "folder.json", tool.cwd / "cuda[1]")
    lines = tool("env", "--prefix", "cuda[1]", "--shell", "renviron").splitlines()
    # R reads R_LIBS as globs.
    assert [line for line in lines if line.startswith("R_")] == [f"R_LIBS='{tool.cwd}/cuda\\[1]/R'\":${{R_LIBS}}\""]
    assert "run `cudalayer install` on it again" in tool.said
    tool("install", *released.FOLDER, "--prefix", "cuda[1]", "--specs", "specs")
    assert [name for name in tool.json("env", "--prefix", "cuda[1]") if name.startswith("R_")] == ["R_PROFILE"]


@pytest.mark.parametrize("stored", [released.RELEASED / "0.2.0"])
def test_env_names_no_profile_that_is_missing(tool, stored):
    released.restore_folder(stored / "folder.json", tool.cwd / "cuda")
    (tool.cwd / "cuda/R/Rprofile.site").unlink()
    assert set(tool.json("env", "--prefix", "cuda")) == {"CUDA_HOME", "CUDA_PATH", "PATH", "LD_LIBRARY_PATH"}


def test_an_old_folder_is_read_extended_and_cleared(tool, stored):
    released.restore_folder(stored / "folder.json", tool.cwd / "cuda")
    assert tool("path", "lib", "nvrtc", "--prefix", "cuda") == f"{tool.cwd}/cuda/lib64\n"
    for_r = "R_LIBS" if stored.name == "0.1.0" else "R_PROFILE"
    assert tool.json("env", "--prefix", "cuda")[for_r].startswith(f"{tool.cwd}/cuda/R")
    tool("install", "12.1", "-c", "cublas", "--prefix", "cuda", "--specs", "specs")
    assert tool.said.count("unchanged") == 3
    upgraded = snapshot(tool.cwd / "cuda")
    shutil.rmtree(tool.cwd / "cuda")
    tool("install", *released.FOLDER, "-c", "cublas", "--prefix", "cuda", "--specs", "specs")
    fresh = snapshot(tool.cwd / "cuda")
    assert set(upgraded) == set(fresh)
    assert {path for path in fresh if fresh[path] != upgraded[path]} <= {"share/cudalayer/receipt.json"}
