"""A package comes from where its Python lock says, and its name goes to no other server."""

import json
import re
import shutil

import pytest
from support import toy
from support.applications import SITE, write_package, write_project, write_python_base
from support.images import Layout
from support.projects import uv
from support.servers import Index, sha256_of

WHEEL = "engine-1.0-py3-none-any.whl"
AMBIENT = ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX")


@pytest.fixture
def private(tmp_path):
    """It has the real engine. The index of the tests has another file of that name."""
    write_package(tmp_path / "private", "engine", {"engine.py": "locked"})
    write_package(tmp_path / "wheels", "engine", {"engine.py": "another"})
    with Index(tmp_path / "private") as server:
        yield server


@pytest.fixture
def words(tool, tmp_path):
    return (".", "--base", write_python_base(tmp_path / "base"), "--retries=0")


def lock_with_uv(tool, index, private, package="engine"):
    settings = f'[tool.uv]\nsources.{package}.index = "own"\n'
    settings += f'index = [{{ name = "own", url = "{private.simple}", explicit = true }}]\n'
    write_project(tool, [package], settings)
    uv(tool, index, "lock")


def write_lock(kind, tool, index, private):
    """Each kind of lock ties the engine to the private index in its own way."""
    sha256 = sha256_of(private.folders[0] / WHEEL)
    lock_with_uv(tool, index, private)
    if kind == "pylock.toml":
        uv(tool, index, "export", "-o", kind)
    elif kind == "poetry.lock":
        entry = (
            f'name = "engine"\nversion = "1.0"\ngroups = ["main"]\nfiles = [{{ file = "{WHEEL}", hash = "{sha256}" }}]'
        )
        source = f'source = {{ type = "legacy", url = "{private.simple}", reference = "own" }}'
        tool.write(kind, f'[[package]]\n{entry}\n{source}\n[metadata]\nlock-version = "2.1"\n')
    elif kind == "requirements.txt":
        tool.write(kind, f"--index-url {private.simple}\nengine==1.0 --hash=sha256:{sha256}\n")
    elif kind == "url.txt":
        tool.write(kind, f"engine @ {private.url}/files/{WHEEL} --hash=sha256:{sha256}\n")
    index.log.clear()
    private.log.clear()


def engine_of(tool, *words, **options):
    shutil.rmtree(tool.cwd / "../out", ignore_errors=True)
    shutil.rmtree(tool.cwd / "../root", ignore_errors=True)
    tool("build", *words, "-o", "../out", **options)
    return (Layout(tool.cwd / "../out").unpack(tool.cwd.parent / "root") / SITE / "engine.py").read_text()


def cut_off(server):
    server.hook = lambda request: request.reset()


KINDS = ["uv.lock", "pylock.toml", "poetry.lock", "requirements.txt", "url.txt"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_name_of_a_private_package_reaches_no_other_server(tool, index, private, words, kind):
    write_lock(kind, tool, index, private)
    words = (*words, "--install", kind)
    assert engine_of(tool, *words) == "locked"

    tool("lock", *words)
    tool.env |= {"CUDALAYER_INDEX_URL": None} | dict.fromkeys(AMBIENT, index.simple)
    for hook in (lambda request: request.reset(), lambda request: request.reply(404)):
        shutil.rmtree(tool.cache)
        private.hook = hook
        assert private.host in tool.fails("build", *words, "-o", "../new")
    assert index.log == []


@pytest.mark.parametrize("kind", KINDS)
def test_an_index_that_the_user_names_stands_in_for_a_pinned_hash(tool, index, private, words, kind):
    write_lock(kind, tool, index, private)
    cut_off(private)
    with Index(*private.folders) as mirror:
        assert engine_of(tool, *words, "--install", kind, "--index-url", mirror.simple) == "locked"
    assert re.search(f"{mirror.host}.* stands in for .*{private.host}", tool.said)
    shutil.rmtree(tool.cache)
    tool.fails("build", *words, "--install", kind, "-o", "../new")


def test_no_index_stands_in_for_a_requirement_with_no_hash(tool, index, private, words):
    tool.write("requirements.txt", f"--index-url {private.simple}\nengine==1.0\n")
    cut_off(private)
    assert "for requirements with hashes" in tool.fails("build", *words, "-o", "../out")
    assert index.log == []


@pytest.mark.parametrize("kind", ["uv.lock", "poetry.lock"])
def test_a_refused_login_sends_the_name_nowhere(tool, index, private, words, kind):
    write_lock(kind, tool, index, private)
    private.hook = lambda request: request.reply(401)
    assert "UV_INDEX_OWN_PASSWORD" in tool.fails("build", *words, "--install", kind, "-o", "../out")
    assert index.log == []


@pytest.fixture
def unhashed(tool, index, private):
    """A uv.lock from an index that gives no hash, as PyTorch's often does."""
    private.hashes = False
    lock_with_uv(tool, index, private)
    assert "sha256" not in (tool.cwd / "uv.lock").read_text()
    index.log.clear()


def test_a_file_with_no_hash_comes_only_from_its_url(tool, index, private, words, unhashed, tmp_path):
    decoys = ("--find-links", tmp_path / "wheels", "--extra-index-url", index.simple)
    assert engine_of(tool, *words, *decoys) == "locked"
    assert re.search(f"no hash.*{WHEEL}", tool.said)

    for hook in (lambda request: request.reset(), lambda request: request.reply(404)):
        shutil.rmtree(tool.cache)
        private.hook = hook
        assert "only from its own URL" in tool.fails("build", *words, *decoys, "-o", "../out")
    assert index.log == []


def test_offline_a_folder_serves_a_file_with_no_hash_with_a_warning(tool, private, words, unhashed):
    assert engine_of(tool, *words, "--offline", "--find-links", private.folders[0]) == "locked"
    assert "warning: the lock has no hash" in tool.said


def test_a_file_with_no_hash_is_downloaded_again_only_when_it_changes(tool, private, words, unhashed):
    assert engine_of(tool, *words) == "locked"
    private.log.clear()
    assert engine_of(tool, *words) == engine_of(tool, *words, "--offline") == "locked"
    assert private.downloads() == []
    write_package(private.folders[0], "engine", {"engine.py": "replaced by its maker"})
    assert engine_of(tool, *words) == "replaced by its maker"


def test_cudalayers_lock_pins_a_file_that_had_no_hash(tool, private, words, unhashed):
    tool("lock", *words)
    lock = (tool.cwd / "cudalayer.lock").read_text()
    assert sha256_of(private.folders[0] / WHEEL) in lock
    assert private.host not in lock
    assert engine_of(tool, *words) == "locked"
    assert "no hash" not in tool.said

    write_package(private.folders[0], "engine", {"engine.py": "tamper"})
    for more in ([], ["--repack"], ["--lock", "cudalayer.lock"]):
        shutil.rmtree(tool.cache)
        assert "`cudalayer lock --repack`" in tool.fails("build", *words, *more, "-o", "../new")
    tool("lock", *words, "--repack")
    assert engine_of(tool, *words) == "tamper"


def test_cache_from_does_not_keep_a_file_with_no_hash_that_was_replaced(tool, private, words, unhashed, registry, repo):
    tag = f"{registry.host}/{repo}:1"
    tool("build", *words, "--push", "-t", tag)
    write_package(private.folders[0], "engine", {"engine.py": "the next nightly"})
    shutil.rmtree(tool.cache)
    assert engine_of(tool, *words, "--cache-from", tag) == "the next nightly"


def test_a_pin_does_not_follow_a_file_to_another_index(tool, index, private, words, unhashed, tmp_path):
    tool("lock", *words)
    with Index(tmp_path / "wheels") as other:
        other.hashes = False
        lock_with_uv(tool, index, other)
        assert "uv.lock has changed" in tool.refuses("build", "--lock", "cudalayer.lock")
        assert engine_of(tool, *words) == "another"


def test_a_component_with_no_hash_is_not_our_own_pin_of_that_name(tool, index, private, words):
    project, version = "nvidia-cuda-runtime-cu12", "12.1.55"
    theirs = toy.write_component(private.folders[0], "runtime", version, extra={"nvidia/cuda_runtime/patched": "x"})
    private.hashes = False
    lock_with_uv(tool, index, private, project)
    tool("lock", *words)
    (layer,) = json.loads((tool.cwd / "cudalayer.lock").read_text())["images"][0]["platforms"]["linux/amd64"]["layers"]
    assert layer["role"] == "component"
    assert sha256_of(theirs) in json.dumps(layer)


def test_a_page_in_place_of_a_file_with_no_hash_is_not_pinned(tool, private, words, unhashed):
    private.hook = lambda request: request.reply(200, "PK, and no zip")
    assert WHEEL in tool.fails("lock", *words)
    private.hook = lambda request: None
    assert engine_of(tool, *words) == "locked"


@pytest.mark.usefixtures("frameworks")
@pytest.mark.parametrize("kind", ["hashed.txt", "plain.txt", "uv.lock"])
@pytest.mark.parametrize("has_hashes", [True, False])
def test_cache_from_downloads_only_what_changed_from_a_bare_index(
    tool, index, words, registry, repo, tmp_path, kind, has_hashes
):
    def lock(version):
        write_package(tmp_path / "wheels", "small", {"small.py": ""}, version)
        write_project(tool, ["blaze==1.0", "heavy", f"small=={version}"])
        uv(tool, index, "lock")
        uv(tool, index, "export", "-o", "hashed.txt")
        uv(tool, index, "export", "-o", "plain.txt", "--no-hashes")

    write_package(tmp_path / "wheels", "heavy", {"heavy/data": b"1234" * 2_600_000})
    index.ranges, index.metadata, index.hashes = False, False, has_hashes
    lock("1.0")
    tag = f"{registry.host}/{repo}:1"
    build = ("build", *words, "--install", kind, "--push", "-t", tag)
    tool(*build)

    lock("2.0")
    shutil.rmtree(tool.cache)
    index.log.clear()
    reused = tool(*build, "--cache-from", tag)
    assert index.downloads() == ["small-2.0-py3-none-any.whl"]
    shutil.rmtree(tool.cache)
    assert tool(*build) == reused


@pytest.mark.usefixtures("frameworks")
def test_cache_from_still_finds_that_a_needed_package_has_left_the_requirements(tool, index, words, registry, repo):
    index.ranges = index.metadata = False
    tag = f"{registry.host}/{repo}:1"
    write_project(tool, ["blaze==1.0"])
    uv(tool, index, "lock")
    lines = uv(tool, index, "export", "--no-hashes", "--no-annotate").splitlines()
    tool.write("r.txt", "\n".join(lines))
    tool("build", *words, "--install=r.txt", "--push", "-t", tag)

    shutil.rmtree(tool.cache)
    tool.write("r.txt", "\n".join(line for line in lines if not line.startswith("helper")))
    assert "blaze requires helper" in tool.refuses("plan", *words, "--install=r.txt", "--cache-from", tag)
