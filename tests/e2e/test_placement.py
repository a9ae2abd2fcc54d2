"""Where files land among a project's, a wheel's and each other's, and how they are cut into layers."""

import os
import random
import shutil

import pytest
from support.applications import SITE, write_package, write_python_base
from support.images import Layout


def notes(app):
    return [entry["created_by"][11:] for entry in Layout(app.out).config["history"] if "created_by" in entry]


def top_entry(app, path):
    image = Layout(app.out)
    return [members[path] for members in map(image.members, image.layers) if path in members][-1]


@pytest.fixture
def pins(app, tmp_path):
    """The options that install two small wheels."""
    write_package(tmp_path / "wheels", "shop", {"shop/__init__.py": "wheel", "shop/data/a": "a"})
    write_package(tmp_path / "wheels", "other", {"other.py": "1"})
    app.write({"../pins.txt": "shop==1.0\nother==1.0\n"})
    return ("--install", "../pins.txt")


@pytest.mark.parametrize("folder", ["model", "venv/bin", "app/models", f"{SITE}/shop/data"])
def test_a_file_goes_into_a_folder_whoever_made_it(app, pins, folder):
    app.write({"models/__init__.py": "", "../weights/w.bin": "w", "../x.json": "{}"})
    files = app.build(*pins, "--copy", "../weights:/model", "--copy", f"../x.json:/{folder}", below=folder)
    assert files["x.json"] == b"{}"
    assert len(files) > 1


def test_a_file_goes_into_the_working_folder(app):
    app.write({"../x.json": "{}"})
    assert app.build("--workdir", "/work", "--copy", "../x.json:/work", below="work") == {"x.json": b"{}"}


def test_a_copy_outranks_the_projects_file_which_is_not_stored(app):
    app.write({"config.yaml": "development", "../production.yaml": "production"})
    assert app.build("--copy", "../production.yaml:/app/config.yaml") == {"config.yaml": b"production"}
    image = Layout(app.out)
    assert sum("app/config.yaml" in image.members(layer) for layer in image.layers) == 1


@pytest.mark.parametrize("path", [f"{SITE}/shop/__init__.py", "venv/pyvenv.cfg", "etc/profile.d/cudalayer-venv.sh"])
def test_even_a_large_copy_outranks_a_wheel_and_the_config_layer(app, pins, path):
    large = random.Random(1).randbytes(100_000)
    app.write({"../first": "first", "../large": large})
    folder, _, name = path.rpartition("/")
    assert app.build(*pins, "--copy", f"../first:/{path}", "--copy", f"../large:/{path}", below=folder)[name] == large


def test_a_copy_among_wheels_gives_one_digest_whatever_is_cached(app, pins):
    app.write({"../x.json": "{}"})
    words = (".", *app.base, *pins, "--copy", f"../x.json:/{SITE}/shop/data")
    app.tool("lock", *words, "-o", "../a.lock")
    warm = app.tool.digest(*words, "-o", app.out)
    for again in (words, ("--lock", "../a.lock")):
        shutil.rmtree(app.tool.cache)
        assert app.tool.digest(*again, "-o", app.out) == warm


def test_a_copied_folder_keeps_the_links_and_modes_below_its_destination(app):
    app.write({"../root/lib/libmine.so": "so", "../root/tmp/seed": ""})
    assert app.build("--copy", "../root:/", below="usr/lib") == {"libmine.so": b"so"}
    assert top_entry(app, "lib").issym()
    assert top_entry(app, "tmp").mode == 0o1777


@pytest.mark.parametrize(
    ("name", "destination", "cause"),
    [
        ("models", "/app", "/app/models is a folder of the project"),
        ("lib", "/", "/lib is a link of the base to a folder"),
        ("data", f"/{SITE}/shop", f"/{SITE}/shop/data is a folder of a wheel"),
        ("hosts/a", "/etc", "/etc/hosts is not a folder, but a file of the base"),
    ],
)
def test_a_file_and_a_folder_never_replace_each_other(app, pins, name, destination, cause):
    app.write({"models/__init__.py": "", f"../more/{name}": ""})
    assert cause in app.error(*pins, "--copy", f"../more:{destination}", status=2)


@pytest.mark.parametrize("link", ["usr/local/cuda/lib64/libcudart.so", f"{SITE}/nvidia/runtime/lib/libcudart.so.12"])
def test_a_copy_follows_a_link_that_comes_with_a_component(app, link):
    app.write({"../own": "own"})
    words = ("12.1", "-c", "runtime", "--venv=/venv", *app.base, f"--copy=../own:/{link}", "-o", app.out)
    app.tool("build", *words)
    image = Layout(app.out)
    files = [name for name, member in image.members(image.layers[-1]).items() if not member.isdir()]
    assert files == ["usr/local/cuda/lib64/libcudart.so.12"]


def test_a_credential_that_a_copy_brings_is_not_said_to_stay_out(app):
    app.write({".env": "A=1", "other.env": "B=2"})
    assert app.build("--copy", ".env:/app/.env")[".env"] == b"A=1"
    assert "(credentials): other.env." in app.tool.said


def test_a_copy_onto_a_link_to_a_file_is_told_of(app):
    app.write({"../tool": "mine"})
    assert app.build("--copy", "../tool:/usr/bin/python3", below="usr/bin") == {"python3.11": b"mine"}
    assert "warning: /usr/bin/python3 is a link, so the copy goes to /usr/bin/python3.11" in app.tool.said


def test_a_lock_spares_reading_the_base_for_a_copy(app, tmp_path):
    app.write({"../weights/w.bin": "w", "../hosts": ""})
    app.tool("lock", ".", *app.base, "--copy", "../weights:/opt/model", "--copy", "../hosts:/etc", "--user", "app")
    digest = app.tool.digest(".", "--lock", "cudalayer.lock", "-o", app.out)
    base = Layout(tmp_path / "base")
    base.path(base.layers[0]).unlink()
    shutil.rmtree(app.tool.cache)
    assert app.tool.digest(".", "--lock", "cudalayer.lock", "-o", app.out) == digest


def test_an_edit_does_not_load_all_of_a_bases_paths_and_another_copy_does(app, tmp_path):
    app.write({"../f": "f"})
    files = {f"opt/many/{n}": b"" for n in range(2000)} | {"srv/here": "../opt/many"}
    app.base = ("--base", write_python_base(tmp_path / "large", files))
    first = app.tool.digest(".", *app.base, "-o", app.out)
    (whole,) = (path for path in app.tool.cache.rglob("*.json") if b"opt/many/1999" in path.read_bytes())
    whole.unlink()
    assert app.tool.digest(".", *app.base, "-o", app.out) == first
    assert not whole.exists()
    assert app.build("--copy=../f:/srv/here", below="opt/many")["f"] == b"f"
    assert whole.exists()


def test_a_base_with_names_that_are_not_utf8_can_be_cached(app, tmp_path):
    app.write({"../f": ""})
    odd = write_python_base(tmp_path / "odd", {"caf\udce9/a": b"", "data": "caf\udce9"})
    words = (".", "--base", odd, "--copy", "../f:/data/", "-o", app.out)
    assert app.tool.digest(*words) == app.tool.digest(*words)
    assert top_entry(app, "caf\udce9/f").isfile()


def test_text_is_compressed_and_weights_are_not(app):
    text, weights = b"one line of a table,1,2,3\n" * 80_000, random.Random(1).randbytes(2_000_000)
    app.write({"../text/a.csv": text, "../weights/a.bin": weights})
    app.build("--copy", "../text:/text", "--copy", "../weights:/model")
    sizes = dict(zip(notes(app), (layer["size"] for layer in Layout(app.out).layers[1:]), strict=True))
    assert sizes["copy to /text"] < len(text) / 10
    assert len(weights) < sizes["copy to /model"] < len(weights) * 1.01


@pytest.mark.full
@pytest.mark.large
def test_many_gigabytes_are_cut_between_files(app):
    for name in ("a/1", "a/2", "a.b", "c/d/3"):
        app.write({f"../weights/{name}": name})
        os.truncate(app.tool.cwd / f"../weights/{name}", 1_800_000_000)
    app.tool("build", ".", *app.base, "--copy", "../weights:/model", "-o", app.out)
    image = Layout(app.out)
    parts = [
        list(image.members(layer)) for note, layer in zip(notes(app), image.layers[1:], strict=True) if "copy" in note
    ]
    assert parts == [
        ["model", "model/a", "model/a.b", "model/a/1"],
        ["model", "model/a", "model/a/2", "model/c", "model/c/d", "model/c/d/3"],
    ]


def test_one_file_over_the_limit_is_refused_at_once(app):
    os.truncate(app.tool.write("../huge", ""), 201 * 10**9)
    assert "over the limit of 200" in app.error("--copy", "../huge:/model", status=2)


@pytest.mark.parametrize("words", [(), ("--copy", "../weights:/model")], ids=["in the project", "copied"])
def test_a_small_bump_changes_no_layer_below_the_weights(app, pins, tmp_path, words):
    app.write({"../weights/w.bin" if words else "w.bin": random.Random(1).randbytes(1_000_000)})
    app.build(*pins, *words)
    before = Layout(app.out).layers
    write_package(tmp_path / "wheels", "other", {"other.py": "2"}, version="2.0")
    app.write({"../pins.txt": "shop==1.0\nother==2.0\n"})
    app.build(*pins, *words)
    weights = next(number for number, layer in enumerate(before) if layer["size"] > 1_000_000)
    assert Layout(app.out).layers[: weights + 1] == before[: weights + 1]


@pytest.mark.parametrize("gpu_size", [10, 11_000_000])
def test_a_gpu_build_outranks_its_cpu_twin(app, tmp_path, gpu_size):
    library = random.Random(1).randbytes(gpu_size)
    write_package(tmp_path / "wheels", "onnxruntime", {"onnxruntime/capi.so": "cpu"})
    write_package(tmp_path / "wheels", "onnxruntime-gpu", {"onnxruntime/capi.so": library})
    app.write({"../pins.txt": "onnxruntime==1.0\nonnxruntime-gpu==1.0\n"})
    assert app.build("--install", "../pins.txt", below=SITE)["onnxruntime/capi.so"] == library
    assert "those of onnxruntime-gpu are kept" in app.tool.said
