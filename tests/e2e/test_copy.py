"""What --copy takes, and where it puts that."""

import os
import time

import pytest
from support.files import LFS_POINTER
from support.images import Layout
from support.system import wait_for


def copied(app, source):
    return app.build(f"--copy={source}:/model", below="model")


def test_copy_places_files_as_a_dockerfile_does(tool, app):
    tool.write("../tree/lib/libx.so", "x").chmod(0o700)
    tool.write("../tree/.env", "s3cret")
    tool.write("../one", "1")
    copies = ["../tree:/", "../one:/tmp", "../one:/new/", "../one:/etc/hosts", "../tree/.env:/opt/settings"]
    tool("build", "12.1", "-c", "runtime", *app.base, *(f"--copy={copy}" for copy in copies), "-o", "../out")
    image = Layout(tool.cwd / "../out")
    assert [{name: member.mode for name, member in image.members(layer).items()} for layer in image.layers[-5:]] == [
        {"usr": 0o755, "usr/lib": 0o755, "usr/lib/libx.so": 0o755},
        {"tmp": 0o1777, "tmp/one": 0o644},
        {"new": 0o755, "new/one": 0o644},
        {"etc": 0o755, "etc/hosts": 0o644},
        {"opt": 0o755, "opt/settings": 0o644},
    ]


@pytest.mark.parametrize(
    ("copy", "expected"),
    [("a", "is not SRC:DEST"), ("uv.lock:a", "not a plain absolute path"), ("absent:/a", "there is no such file")],
)
def test_a_bad_copy_is_refused(app, copy, expected):
    assert expected in app.error("--copy", copy, status=2)


@pytest.fixture
def hub(app):
    """A model as Hugging Face's cache holds it."""
    app.write({"../hub/blobs/1": "weights"})
    app.link("../hub/snapshots/a/model.safetensors", "../../blobs/1")


def test_links_to_files_outside_the_folder_are_followed(app, hub):
    assert copied(app, "../hub/snapshots/a") == {"model.safetensors": b"weights"}


def test_a_link_within_the_folder_stays_one_so_that_no_byte_goes_twice(app, hub):
    built = copied(app, "../hub")
    assert (built["snapshots/a/model.safetensors"], built["blobs/1"]) == ("../../blobs/1", b"weights")


def test_a_link_to_nothing_or_to_a_folder_outside_and_a_pointer_are_errors(app, hub):
    app.link("../hub/snapshots/a/lost", "../../blobs/2")
    app.link("../hub/snapshots/a/folder", "../../blobs")
    app.write({"../hub/snapshots/a/pointer": LFS_POINTER})
    said = app.error("--copy=../hub/snapshots/a:/model")
    assert all(f"snapshots/a/{name} is " in said for name in ("lost", "folder", "pointer"))
    assert "--copy ../hub/snapshots/a/folder:/model/folder" in said
    assert "from a clone, and run `git lfs pull` there" in app.error("--copy=../hub/snapshots/a/pointer:/model")


def test_empty_folders_are_kept_and_leave_the_bases_links_and_modes(tool, app):
    for name in ("uploads/new", "lib", "tmp"):
        (tool.cwd / "../tree" / name).mkdir(parents=True)
    app.build("--copy=../tree:/")
    image = Layout(app.out)
    modes = {name: member.mode for name, member in image.members(image.layers[-2]).items()}
    assert modes == {"tmp": 0o1777, "uploads": 0o755, "uploads/new": 0o755, "usr": 0o755, "usr/lib": 0o755}
    assert "warning: --copy ../tree gives the image no file" in tool.said


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("**/mine.txt\nconf/old", {"a.yaml"}),
        ("conf", {"a.yaml", "mine.txt", "old"}),
        ("*\n!main.py", {"a.yaml", "mine.txt", "old"}),
        ("conf/\n**/mine.txt", {"a.yaml", "old"}),
        ("conf/*\n!conf/a.yaml", {"a.yaml"}),
    ],
)
def test_the_projects_dockerignore_holds_within_except_where_it_names_the_folder(tool, app, rules, expected):
    app.write({".dockerignore": rules, ".gitignore": "conf\n", "conf/a.yaml": "", "conf/mine.txt": "", "conf/old": ""})
    assert set(copied(app, "conf")) == expected
    assert ("left out of --copy conf (named in .dockerignore)" in tool.said) == (len(expected) < 3)


def test_outside_the_project_the_folders_own_dockerignore_holds_and_not_the_projects(app):
    app.write(
        {".dockerignore": "**/*.pt\n", "../w/.dockerignore": ".dockerignore\nold\n", "../w/a.pt": "", "../w/old": ""}
    )
    assert set(copied(app, "../w")) == {"a.pt"}


def test_with_no_project_the_nearest_dockerignore_above_holds(tool, app):
    app.write({".dockerignore": "**/mine.txt\n", "conf/a.yaml": "", "conf/mine.txt": ""})
    (copy,) = tool.json("plan", "12.1", "-c", "runtime", "--copy=conf:/etc/app")[0]["copies"]
    assert (copy["files"], [item["path"] for item in copy["left_out"]]) == (1, ["mine.txt"])


def test_a_folder_of_which_nothing_may_go_in_is_refused(app):
    app.write(["../.kube/config"])
    assert "each of its files is left out, such as config" in app.error("--copy=../.kube:/etc/x", status=2)


def growing(path):
    """A hook that makes the file longer once its layer has a digest, when the registry is asked for a blob."""

    def grow(request):
        if request.line.startswith("HEAD") and "/blobs/" in request.line:
            with path.open("a") as file:
                file.write("3,4\n")

    return grow


def test_weights_that_grow_while_they_are_pushed_fail_the_build(tool, app, front, repo):
    weights = tool.write("../data/model.bin", "")
    weights.write_bytes(os.urandom(100_000))
    front.hook = growing(weights)
    words = ("build", ".", *app.base, "--copy=../data:/data", "--push", "-t", f"{front.host}/{repo}:1")
    assert "model.bin changed during the build" in tool.fails(*words)
    assert not front.seen("PUT .*/manifests/")


def test_text_that_grows_once_it_is_packed_goes_in_as_it_was(tool, app, front, repo):
    table = tool.write("../data/train.csv", "1,2\n")
    words = ("build", ".", *app.base, "--copy=../data:/data", "-t", f"{front.host}/{repo}:1")
    before = tool(*words, "-o", "../out")
    front.hook = growing(table)
    assert tool(*words, "--push", "--cache-dir=../fresh") == before
    assert table.read_text() != "1,2\n"


def test_a_large_copy_streams_and_a_change_shows_though_its_time_is_kept(tool, app):
    model = tool.write("../model", "")
    os.truncate(model, 300_000_000)
    words = ("build", ".", *app.base, "--copy", "../model:/model", "-t", "app", "-o", "../out")
    assert tool.cost(*words)[1] < 150
    os.truncate(model, 11_000_000)
    wait_for(lambda: time.time() > model.stat().st_ctime + 3.1)
    first, times = tool(*words), model.stat()
    with model.open("r+b") as file:
        file.write(b"x")
    os.utime(model, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert tool(*words) != first


@pytest.mark.unsanitized
@pytest.mark.parametrize("count", [50_000, pytest.param(1_000_000, marks=[pytest.mark.full, pytest.mark.large])])
def test_many_files_take_under_a_kilobyte_of_memory_each(tool, app, count):
    for folder in range(count // 1000):
        first = tool.write(f"../data/train/class-{folder:04}/photograph-0000.jpeg", "x")
        for number in range(1, 1000):
            os.link(first, first.with_name(f"photograph-{number:04}.jpeg"))
    assert tool.cost("build", ".", *app.base, "--copy=../data:/data", "-o", "../out")[1] < count / 1000
