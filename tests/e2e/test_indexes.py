"""The habits of package indexes and mirrors."""

import time
import tomllib

import pytest
from support import toy
from support.servers import Index, sha256_of

IMAGE = ("12.1", "--components", "runtime,cudnn")


@pytest.fixture
def expected(tool, index, tmp_path):
    digest = tool.digest(*IMAGE, "--cache-dir", tmp_path / "other")
    index.log.clear()
    index.headers.clear()
    return digest


@pytest.mark.parametrize("habit", ["html", "ranges", "hashes"])
def test_no_habit_moves_a_digest(tool, index, expected, habit):
    setattr(index, habit, not getattr(index, habit))
    assert tool.digest(*IMAGE) == expected


def test_links_go_by_the_final_url_or_the_base(tool, index, expected):
    def moved(request):
        if request.matches("^GET /old/"):
            request.reply(301, headers={"Location": request.path.replace("/old/", "/a/simple/")})
        elif request.matches("/a/files/"):
            request.path = request.path.removeprefix("/a")
        elif request.matches("simple/nvidia-cudnn"):
            name = "nvidia_cudnn_cu12-9.1.0.70-py3-none-manylinux_2_27_x86_64.whl"
            request.reply(
                200, f"<BASE HREF='/files/'><A HREF={name}>x</A><a href=x-1.tar.gz>", {"Content-Type": "text/html"}
            )

    index.hook = moved
    assert tool.digest(*IMAGE, "--index-url", index.url + "/old") == expected
    assert index.seen("/a/files/nvidia_cublas")
    assert index.seen("^GET /files/nvidia_cudnn")


def test_find_links_comes_before_any_server(tool, index, expected, toys, debian):
    links = f"{toys / 'wheels'},{debian / 'apt-amd64/debs'}"
    assert tool.digest(*IMAGE, env={"CUDALAYER_FIND_LINKS": links}) == expected
    assert tool.plan("12.1", "-c", "cudnn@9.10.2.21", "--find-links", toys / "wheels")["cudnn"] == "9.10.2.21"
    assert index.log == []


def test_the_order_of_pips_and_uvs_settings(tool, index):
    config = tool.write("pip.conf", f"\ufeff[global]\r\nIndex_URL = {index.url}/4/simple \r\n")
    env = {"CUDALAYER_INDEX_URL": "1", "UV_DEFAULT_INDEX": "2", "PIP_INDEX_URL": "3"}
    env = {name: f"{index.url}/{number}/simple" for name, number in env.items()} | {"PIP_CONFIG_FILE": config}
    tool.plan("12.1", "-c", "cudnn@9.10.2.21", "--index-url", f"{index.url}/0/simple", env=env)
    for name in list(env):
        tool.plan("12.1", "-c", "cudnn@9.10.2.21", env=env)
        env[name] = None
    assert [line.split("/")[1] for line in index.log] == ["0", "1", "2", "3", "4"]


def test_an_unpinned_link_needs_a_hash(tool, index):
    index.hashes = False
    assert "gives no SHA-256" in tool.fails("plan", "12.1", "-c", "cudnn@9.10.2.21")


def test_a_yanked_file_only_for_an_exact_pin(tool, index, tmp_path):
    index.yanked["nvidia_cudnn_cu12-9.99-py3-none-manylinux_2_27_x86_64.whl"] = "broken build"
    for version in ("9.98", "9.99"):
        toy.write_component(tmp_path / "wheels", "cudnn", version)
    for index.html in (False, True):
        assert tool.plan("12.1", "--for", "nvidia-cudnn-cu12>9.50")["cudnn"] == "9.98"
        assert tool.plan("12.1", "-c", "cudnn@9.99")["cudnn"] == "9.99"
        assert "yanked: broken build" in tool.said


def test_403_for_an_unknown_project(tool, index):
    index.hook = lambda request: request.reply(403)
    assert "answered 403 for the project" in tool.fails("plan", "--for", "nothing")


def test_of_two_files_the_one_for_the_oldest_glibc(tool, tmp_path):
    for tag in ("manylinux_2_28_x86_64", "manylinux2014_x86_64", "manylinux2014_x86_64.manylinux_2_17_x86_64"):
        toy.write_wheel(tmp_path / "wheels", "nvidia-nccl-cu12", "2.1", {"nvidia/nccl/lib/libnccl.so.2": tag}, tag=tag)
    tool("lock", "12.1", "-c", "nccl@2.1")
    assert "manylinux2014_x86_64.manylinux_2_17_x86_64.whl" in (tool.cwd / "cudalayer.lock").read_text()


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("how", ["cut", "stall"])
def test_a_cut_download_is_resumed(tool, index, expected, ranges, how):
    def cut(request):
        if request.matches(r"cudnn.*whl") and len(index.seen(r"cudnn.*whl")) == 1:
            content = index.file(request).read_bytes()
            request.start(200, len(content), {})
            request.wfile.write(content[:2_000_000])
            request.close_connection = True
            time.sleep(3 if how == "stall" else 0)

    index.hook, index.ranges = cut, ranges
    assert tool.digest(*IMAGE, "--timeout", "1") == expected
    assert "the download was cut off after 2.0 MB" in tool.said
    assert "bytes=2000000-" in [headers["Range"] for headers in index.headers]


def test_packing_follows_the_download(tool, index, front, repo):
    """The wheel's end is held back until the registry has had part of its layer."""
    received = []

    def count(request):
        if request.matches("^PATCH") and not received:
            received.append(request.rfile.read(1_000_000))
            request.reset()

    def hold(request):
        if request.matches(r"cudnn.*whl") and "Range" not in request.headers:
            content = index.file(request).read_bytes()
            request.start(200, len(content), {})
            request.wfile.write(content[:3_000_000])
            while not received:
                time.sleep(0.01)
            request.wfile.write(content[3_000_000:])

    index.hook, front.hook = hold, count
    words = ("-c", "cudnn", "--no-deps", "--base=scratch", "--timeout=5", "--push", "-t", f"{front.host}/{repo}:1")
    tool("build", "12.1", *words)
    assert "stalled" not in tool.said


def test_a_ranged_reply_cannot_change_a_layer(tool, index, expected):
    def rename(request):
        if request.matches(r"cudnn.*whl") and "Range" in request.headers and not lied:
            lied.append(True)
            content = index.file(request).read_bytes().replace(b"cudnn.h", b"cudnx.h")
            first = int(request.headers["Range"][6:].split("-")[0])
            request.reply(206, content[first:], {"Content-Range": f"bytes {first}-{len(content) - 1}/{len(content)}"})
        elif request.matches(r"cudnn.*whl"):
            content = index.file(request).read_bytes()
            request.start(200, len(content), {})
            request.wfile.write(content[:1000])
            time.sleep(0.3)
            request.wfile.write(content[1000:])

    lied, index.hook = [], rename
    assert tool.digest(*IMAGE) == expected
    assert lied


def test_a_huge_page_is_refused_at_once(tool, index):
    def huge(request):
        request.start(200, 10**10, {"Content-Type": "text/html"})
        request.wfile.write(b" " * 1000)

    index.hook = huge
    assert "over the limit of 64.0 MB" in tool.fails("plan", "--for", "torch")


def test_a_named_mirror_is_the_only_one_asked_and_is_asked_first(tool, index, tmp_path):
    with Index(tmp_path) as empty:
        assert "--debian-mirror is the root above" in tool.fails("build", *IMAGE, "--debian-mirror", empty.url)
        assert empty.log
    assert index.downloads() == []


def test_resolve_adds_a_toolkit_without_a_rebuild(tool, tmp_path):
    wheels = tmp_path / "wheels"
    linux = "(sys_platform == 'linux' and (platform_machine == 'x86_64' or platform_machine == 'aarch64'))"
    needs = [f"nvidia-cuda-runtime-cu12==12.2.5.*; {linux} and extra == 'cudart'", "nvidia-new-cu12; extra == 'new'"]
    needs += ["nvidia-cublas-cu12==12.2.1.*; extra == 'cublas'", "nvidia-cuda-nvrtc-cu12<13,>=12.2; extra == 'cublas'"]
    toy.write_wheel(wheels, "cuda-toolkit", "12.2.2", {}, needs)
    runtime = {platform: toy.write_component(wheels, "runtime", "12.2.5", platform) for platform in toy.TAGS}
    for name, version in (("cublas", "12.2.1"), ("nvrtc", "12.2.7"), ("nvrtc", "12.3.1"), ("runtime", "12.2.50")):
        toy.write_component(wheels, name, version)
    tool.write("../specs/toolkits/12.2.toml", 'release = "12.2.2"\ncreated = "2023-08-01T00:00:00Z"\n')
    assert "no wheel of nvidia-cudnn-cu12==9.0" in tool.refuses("resolve", "12.2", "--set", "cudnn@9.0")
    tool("resolve", "12.2", "--set", "cudnn@9.2.0.82")
    pins = tomllib.loads((tmp_path / "specs/toolkits/12.2.toml").read_text())["pins"]
    assert {p: pin["sha256"] for p, pin in pins["runtime"].items()} == {p: sha256_of(w) for p, w in runtime.items()}
    assert tool.plan("12.2", "-c", "cublas") == {"cublas": "12.2.1", "nvrtc": "12.2.7"}
    assert tool.plan("12.2")["cudnn"] == "9.2.0.82"
