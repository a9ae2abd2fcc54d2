"""Only what is provably ours is replaced or deleted, and nothing of ours is left lying."""

import os
import stat
import tarfile
import threading

import pytest
from support.images import tar_of, toy_base, write_layout
from support.system import run, snapshot, wait_for

IMAGE = ("12.1", "--components", "runtime", "--base", "scratch")


def test_a_tar_that_is_not_wholly_ours_is_left_alone(tool, tmp_path):
    tool.write("data.tar", tar_of({"index.json": b'{"rows": 3}', "data.csv": b"precious"}))
    write_layout(tmp_path / "base", [toy_base()])
    run("skopeo", "copy", f"oci:{tmp_path}/base", f"oci-archive:{tool.cwd}/theirs.tar")
    tool("build", *IMAGE, "-o", "extended.tar")
    with tarfile.open(tool.cwd / "extended.tar", "a") as tar:
        tar.add(tool.write("notes", "precious"), "notes")
    before = snapshot(tool.cwd)
    for name in ("data.tar", "theirs.tar", "extended.tar"):
        assert "is not an archive that cudalayer wrote" in tool.refuses("build", *IMAGE, "-o", name)
    assert snapshot(tool.cwd) == before


def test_a_file_that_only_speaks_of_locks_is_left_alone(tool):
    notes = tool.write("notes.md", 'A lock has "images": and "config_recipe": keys.')
    assert "not a cudalayer lock" in tool.refuses("lock", *IMAGE, "-o", notes)


def test_a_lock_with_merge_conflicts_is_replaced(tool):
    tool("lock", *IMAGE)
    whole = (tool.cwd / "cudalayer.lock").read_text()
    tool.write("cudalayer.lock", f"<<<<<<< HEAD\n{whole}=======\n{whole}>>>>>>> main\n")
    tool("lock", *IMAGE)
    assert (tool.cwd / "cudalayer.lock").read_text() == whole


@pytest.mark.parametrize(("command", "name"), [("build", "a.tar"), ("lock", "a.lock"), ("build", "layout")])
def test_a_link_stays_a_link_and_a_file_keeps_its_mode(tool, command, name):
    (tool.cwd / "disk").mkdir()
    (tool.cwd / name).symlink_to(f"disk/{name}")
    tool(command, *IMAGE, "-o", name)
    file = tool.cwd / "disk" / name / ("index.json" if name == "layout" else "")
    file.chmod(0o600)
    before = file.read_bytes()
    tool(command, *IMAGE, "-o", name, "--label", "release=2")
    assert os.readlink(tool.cwd / name) == f"disk/{name}"
    assert file.read_bytes() != before
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_prune_removes_only_what_cudalayer_wrote(tool):
    tool("build", *IMAGE)
    names = ["v1/files/thesis.pdf", "v1/pages/notes.txt", "v1/photos/" + "a" * 64, "v1/files/.cudalayer-tmp-mine"]
    mine = [tool.write(tool.cache / name, "mine") for name in names]
    (tool.cache / "v1/files" / ("b" * 64)).symlink_to(mine[0])
    assert tool.json("cache", "prune", "--all")["files"] > 0
    assert {path for path, content in snapshot(tool.cache).items() if content} == {*names, "v1/files/" + "b" * 64}


def hold_download(index):
    """Makes the runtime's wheel wait after its first byte, until the event is set."""
    go_on = threading.Event()

    def hook(request):
        if request.matches(r"^GET .*\.whl") and not go_on.is_set():
            content = index.file(request).read_bytes()
            request.start(200, len(content), {})
            request.wfile.write(content[:1])
            go_on.wait(60)
            request.wfile.write(content[1:])

    index.hook = hook
    return go_on


@pytest.mark.parametrize("output", ["layout", "a.tar"])
def test_the_next_build_removes_what_a_killed_one_left(tool, index, tmp_path, output):
    go_on = hold_download(index)
    build = tool.start("build", *IMAGE, "-o", output)
    wait_for(lambda: index.seen(r"^GET .*\.whl"))
    build.kill()
    build.communicate()
    go_on.set()
    tool.write(".cudalayer-tmp-0123456789abcdef", "as from a kill while the archive was written")
    assert len(list(tmp_path.rglob(".cudalayer-tmp-*"))) > 1
    tool("build", *IMAGE, "-o", output)
    assert list(tmp_path.rglob(".cudalayer-tmp-*")) == []


@pytest.mark.parametrize("output", ["layout", "a.tar"])
def test_what_appears_during_a_build_is_not_replaced(tool, index, output):
    go_on = hold_download(index)
    build = tool.start("build", *IMAGE, "-o", output)
    wait_for(lambda: index.seen(r"^GET .*\.whl"))
    mine = tool.write("layout/index.json" if output == "layout" else output, "{}")
    go_on.set()
    assert "is not an" in build.communicate()[1]
    assert mine.read_text() == "{}"
