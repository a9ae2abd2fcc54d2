"""--user and --writable, in real engines."""

import itertools

import pytest
from support.applications import SITE, write_package, write_python_base
from support.images import Layout

WHO = "import getpass, grp, os, pathlib; (pathlib.Path.home() / 'a').touch(); "
WHO += "print(getpass.getuser(), grp.getgrgid(os.getgid()).gr_name, pathlib.Path.home())"
tags = itertools.count()


def load(tool, docker, *words):
    image = f"127.0.0.1:9/users:{next(tags)}"
    tool("build", *words, "--load", "-t", image, env=docker.env)
    return image


@pytest.mark.parametrize(
    ("user", "expected"),
    [("app", "app app"), ("65532", "user65532 user65532"), ("app:ml", "app ml"), ("nobody", "nobody nogroup")],
)
def test_a_user_has_a_name_and_a_home_on_a_read_only_root(app, docker, python_base, user, expected):
    image = load(app.tool, docker, ".", "--base", python_base, "--user", user)
    assert docker.run("--read-only", "--tmpfs", "/tmp", image, "python", "-c", WHO) == f"{expected} /tmp\n"


def test_the_bases_variables_do_not_speak_for_an_added_user(app, docker, python_base, tmp_path):
    base = Layout(tmp_path / python_base[4:]).child(tmp_path / "child", env={"HOME": "/root", "USER": "root"})
    image = load(app.tool, docker, ".", "--base", f"oci:{base}", "--user", "app")
    assert docker.run(image, "python", "-c", WHO) == "app app /tmp\n"


@pytest.mark.parametrize(
    ("base_home", "user", "expected"),
    [
        ("/root", "nobody", "nobody nogroup /tmp"),
        ("/root", "bob", "bob users /home/bob"),
        ("/var/tmp", "bob", "bob users /var/tmp"),
    ],
)
def test_a_user_of_the_base_gets_a_home_that_can_be_written(
    app, docker, python_base, tmp_path, base_home, user, expected
):
    passwd = b"root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/none:/bin/sh\nbob:x:1000:100::/home/bob:/bin/sh\n"
    entries = {"etc/passwd": passwd, "home/bob": (1, 0o700, 1000, 100)}
    base = Layout(tmp_path / python_base[4:]).child(tmp_path / "child", entries, {"HOME": base_home, "USER": "root"})
    image = load(app.tool, docker, ".", "--base", f"oci:{base}", "--user", user)
    assert docker.run(image, "python", "-c", WHO) == expected + "\n"


def test_a_copied_passwd_must_agree_on_the_users_number(app, docker, python_base):
    app.write({"../passwd": "root:x:0:0::/root:/bin/sh\nzed:x:1500:100::/tmp:/bin/sh\n"})
    copy = "--copy=../passwd:/etc/passwd"
    assert "--user 1500:100" in app.error(copy, "--user=zed", status=2)
    assert "leave that copy out" in app.error(copy, "--user=app", status=2)
    image = load(app.tool, docker, ".", "--base", python_base, copy, "--user=1500:100", "--writable=/data")
    assert docker.run(image, "sh", "-ec", "touch /data/a; id -un") == "zed\n"


def test_a_user_is_added_to_the_minimal_base(tool, docker):
    image = load(tool, docker, "12.1", "-c", "runtime", "--user", "app")
    assert docker.run(image, "sh", "-c", "id; id nonroot; touch ~/a").split()[::3] == [
        "uid=1000(app)",
        "uid=65532(nonroot)",
    ]


def test_an_added_user_is_a_number_for_kubernetes(app):
    app.build("--user", "app")
    assert Layout(app.out).config["config"]["User"] == "1000"


def test_the_number_stays_on_a_base_that_added_the_user(app, tmp_path):
    app.build("--user", "app")
    app.base = ("--base", f"oci:{Layout(app.out).child(tmp_path / 'child')}")
    app.build("--user", "app")
    assert Layout(app.out).config["config"]["User"] == "1000"


def test_passwd_keeps_its_link_its_mode_and_its_lines(app, tmp_path):
    more = {"etc/passwd": "../var/etc/passwd", "var/etc/passwd": (b"root:x:0:0::/root:/bin/sh", 0o664, 0, 0)}
    app.base = ("--base", write_python_base(tmp_path / "linked", more))
    passwd = app.build("--user", "app", below="var/etc")["passwd"]
    assert passwd == b"root:x:0:0::/root:/bin/sh\napp:x:1000:1000:app:/tmp:/bin/sh\n"
    image = Layout(app.out)
    assert image.members(image.layers[1])["var/etc/passwd"].mode == 0o664
    assert "etc/passwd" not in image.members(image.layers[1])


@pytest.mark.parametrize("user", ["a\nroot2", "a b", "a:b:c", ":1", "99999999999"])
def test_a_user_that_cannot_be_added_is_refused(app, user):
    assert "--user" in app.error("--user", user, status=2)


@pytest.mark.parametrize("runs_as", [(), ("--user", "1000660000:0")], ids=["its user", "OpenShift"])
def test_all_that_a_writable_folder_holds_can_be_written(app, docker, python_base, tmp_path, runs_as):
    write_package(tmp_path / "wheels", "shop", {"shop/__init__.py": "", "shop/cache/seed": "wheel\n"})
    app.write({"state/seed": "project\n", "main.py": "", "../data/deep/seed": "copy\n", "../pins.txt": "shop==1.0"})
    in_base = {
        "srv/run": (1, 0o700, 5, 5),
        "srv/old": (b"base\n", 0o400, 5, 5),
        "srv/run/seed": ["srv/old"],
        "here": "srv",
    }
    base = Layout(tmp_path / python_base[4:]).child(tmp_path / "child", in_base)
    folders = ["/app/state", "/data", "/new/empty", f"/{SITE}/shop/cache", "/here/run"]
    words = (".", "--base", f"oci:{base}", "--install", "../pins.txt", "--copy", "../data:/data", "--user", "app")
    image = load(app.tool, docker, *words, *(f"--writable={folder}" for folder in folders))

    script = (
        'for d; do mkdir "$d/made"; find "$d/" -name seed -exec sh -ec \'echo >> "$0"; head -1 "$0"\' {} \\; ; done'
    )
    assert docker.run(*runs_as, image, "sh", "-ec", script, "sh", *folders).split() == [
        "project",
        "copy",
        "wheel",
        "base",
    ]
    writable = docker.run(*runs_as, image, "find", "/app", "/new", "/venv", "/srv", "!", "-type", "l", "-writable")
    assert all(path.startswith((*folders, "/srv/run")) for path in writable.split())


def test_a_writable_folder_is_the_bases_users_where_none_is_named(app, tmp_path):
    app.build()
    child = Layout(app.out).child(tmp_path / "child", User="1001")
    app.base = ("--base", f"oci:{child}")
    app.build("--writable", "/data")
    image = Layout(app.out)
    (data,) = (members["data"] for members in map(image.members, image.layers) if "data" in members)
    assert (data.uid, data.gid, data.mode) == (1001, 0, 0o775)


@pytest.mark.parametrize(
    ("folder", "cause"),
    [
        ("/", "the whole image"),
        ("state", "not a plain absolute path"),
        ("/etc/hosts", "a file of the base"),
        ("/app/main.py", "/app/main.py is a folder of the option --writable"),
        ("/closed/cache", "/closed is closed to the image's user"),
    ],
)
def test_what_cannot_be_made_writable_is_refused(app, tmp_path, folder, cause):
    app.write({"main.py": ""})
    app.base = ("--base", write_python_base(tmp_path / "closed", {"closed": 0o700, "etc/hosts": b""}))
    assert cause in app.error("--user", "app", "--writable", folder, status=2)
