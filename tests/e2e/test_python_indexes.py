"""Several indexes: those of a requirements file, of --extra-index-url, and of pip's and uv's settings."""

import json
import socket
import sys

import pytest
from support import toy
from support.servers import Index
from support.system import run

pytestmark = pytest.mark.usefixtures("frameworks")
CUDNN = "9.3.0.75"


@pytest.fixture
def extra(tmp_path):
    """It has a local build of blaze 2.0, which outranks the main index's, and the cuDNN that this build needs."""
    toy.write_wheel(tmp_path / "extra", "blaze", "2.0+cu121", {}, [f"nvidia-cudnn-cu12=={CUDNN}"])
    toy.write_component(tmp_path / "extra", "cudnn", CUDNN)
    with Index(tmp_path / "extra") as server:
        yield server


@pytest.mark.parametrize(
    "lines",
    [
        "--extra-index-url {simple}",
        "--index-url={simple}",
        "-i {main} --extra-index-url '{simple}'",
        "--extra-index-url {simple}\n--index-url {main}",
        "-f {simple}/nvidia-cudnn-cu12/ -f {simple}/blaze/",
        "-f {simple}/blaze/\n-f {simple}/nvidia-cudnn-cu12/",
        "--find-links ../extra",
        "--no-index\n-f file://{folder}",
        "--extra-index-url ${{WHEELS}}",
    ],
)
def test_a_files_lines_choose_what_pip_chooses(tool, index, extra, tmp_path, lines):
    extra.html = True
    tool.write("r.txt", lines.format(simple=extra.simple, main=index.simple, folder=tmp_path / "extra") + "\nblaze\n")
    env = {"WHEELS": extra.simple, "PIP_CONFIG_FILE": "/dev/null"}
    pip = (sys.executable, "-m", "pip", "install", "-q", "--dry-run", "--report=-", "--disable-pip-version-check")
    report = json.loads(run(*pip, "--no-cache-dir", "-i", index.simple, "-r", "r.txt", cwd=tool.cwd, env=env))
    versions = {each["metadata"]["name"]: each["metadata"]["version"] for each in report["install"]}
    assert tool.plan("12.1", "--for", "r.txt", env=env)["cudnn"] == versions["nvidia-cudnn-cu12"]


@pytest.mark.parametrize("setting", ["option", "UV_INDEX", "UV_EXTRA_INDEX_URL", "PIP_EXTRA_INDEX_URL", "pip.conf"])
def test_each_setting_for_an_extra_index(tool, index, extra, setting):
    conf = tool.write("pip.conf", f"[global]\nextra-index-url =\n    {index.simple}\n    {extra.simple}\nretries = 1\n")
    words = ["--extra-index-url", extra.simple] if setting == "option" else []
    env = {"option": {}, "pip.conf": {"PIP_CONFIG_FILE": conf}}.get(setting, {setting: extra.simple})
    assert tool.plan("12.1", "--for", "blaze", *words, env=env)["cudnn"] == CUDNN


def test_a_login_goes_to_its_own_host_only(tool, index, extra):
    tool.write("r.txt", f"--extra-index-url http://ada:s3cret@{extra.host}/simple\nblaze\n")
    tool("lock", "12.1", "--for", "r.txt", "-v")
    assert {headers["Authorization"] for headers in extra.headers} == {"Basic YWRhOnMzY3JldA=="}
    assert {headers["Authorization"] for headers in index.headers} == {None}
    assert "s3cret" not in tool.said + (tool.cwd / "cudalayer.lock").read_text()
    tool("build", "--lock", "cudalayer.lock", "--cache-dir", "fresh")


def test_it_says_where_uv_would_choose_otherwise(tool, extra, tmp_path):
    toy.write_wheel(tmp_path / "wheels", "blaze", "3.0", {}, ["nvidia-cudnn-cu12==9.2.0.82"])
    assert tool.plan("12.1", "--for", "blaze", "--extra-index-url", extra.simple)["cudnn"] == "9.2.0.82"
    assert f"but uv takes a release from {extra.simple}" in tool.said


def test_a_files_index_that_cannot_be_reached_yields_only_to_a_named_one(tool, index):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        tool.write("r.txt", f"--index-url http://127.0.0.1:{closed.getsockname()[1]}/simple\nblaze==1.0\n")
        assert tool.plan("--for", "r.txt", "--retries=0") == toy.OLD
        assert "(from r.txt:1) is passed over" in tool.said
        env = {"CUDALAYER_INDEX_URL": None, "PIP_INDEX_URL": index.simple}
        tool.fails("plan", "--for", "r.txt", "--retries=0", env=env)
