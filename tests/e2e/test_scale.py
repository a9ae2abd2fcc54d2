"""Wheels far beyond the usual. Memory is checked; the times are printed for docs/performance.md."""

import zipfile
import zlib

import pytest
from support import real, toy
from support.applications import write_package, write_python_base
from support.images import Layout
from support.system import run

pytestmark = [pytest.mark.full, pytest.mark.large]


def cost(tool, folder, wheel):
    """Builds an image of one wheel, and returns its layer's path."""
    toy.write_toolkit(folder / "specs", {"nccl": {"amd64": wheel}})
    words = ("build", "12.1", "--base=scratch", "--find-links", wheel.parent, "-o", "out")
    env = {name: str(value) for name, value in tool.env.items()}
    run("/usr/bin/time", "-f", "%e %U %M", "-o", "usage", tool.binary, *words, cwd=tool.cwd, env=env)
    wall, cpu, kilobytes = (tool.cwd / "usage").read_text().split()
    print(f"{wheel.stat().st_size / 1e6:.0f} MB: {wall} s, {cpu} s of user CPU, {int(kilobytes) * 1024 / 1e6:.0f} MB")
    assert int(kilobytes) * 1024 < 100e6
    wheel.unlink()
    image = Layout(tool.cwd / "out")
    return image.path(image.layers[0])


class Repeater:
    """Stands in for zipfile's compressor, so that one piece is compressed only once."""

    def __init__(self, piece):
        packer = zlib.compressobj(6, wbits=-15)
        self.packed = packer.compress(piece) + packer.flush(zlib.Z_FULL_FLUSH)

    def compress(self, _):
        return self.packed

    def flush(self):
        return b"\x03\x00"


def write_huge_wheel(tmp_path, size):
    """Returns its path, and the size of its one large member."""
    with zipfile.ZipFile(real.fetch("12.8", "nvrtc")["nvrtc"]) as nvrtc:
        piece = nvrtc.read("nvidia/cuda_nvrtc/lib/libnvrtc.so.12")
    repeater, path = Repeater(piece), toy.write_component(tmp_path / "wheels", "nccl", "9")
    count = round(size / len(repeater.packed))
    with (
        zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as wheel,
        wheel.open("nvidia/nccl/big", "w", force_zip64=True) as member,
    ):
        member._compressor = repeater
        for _ in range(count):
            member.write(piece)
    return path, count * len(piece)


@pytest.mark.parametrize("size", [700e6, 7e9])
def test_a_huge_member(tool, tmp_path, size):
    wheel, member_size = write_huge_wheel(tmp_path, size)
    assert f" {member_size} " in run("tar", "-tvf", cost(tool, tmp_path, wheel))


def test_a_member_over_4_gib_has_linuxs_digest_on_windows(tool, tmp_path):
    wheel, member_size = write_huge_wheel(tmp_path, 1.9e9)
    assert member_size > 2**32
    toy.write_toolkit(tmp_path / "specs", {"nccl": {"amd64": wheel}})
    words = ("lock", "12.1", "--base=scratch", "--find-links", wheel.parent, "--repack", "-o")
    tool(*words, "linux.lock")
    tool.binary = real.released("windows-amd64")
    tool(*words, "windows.lock")
    assert (tool.cwd / "windows.lock").read_bytes() == (tool.cwd / "linux.lock").read_bytes()
    wheel.unlink()


@pytest.mark.parametrize("count", [10_000, 100_000])
def test_very_many_files(tool, tmp_path, count):
    headers = {f"nvidia/nccl/include/part_{n % 500}/header_{n}.h": f"int f{n}(void);\n" * 200 for n in range(count)}
    layer = cost(tool, tmp_path, toy.write_component(tmp_path / "wheels", "nccl", "9", extra=headers))
    assert run("tar", "-tf", layer).count("/header_") == count


def test_an_application_of_2000_packages_and_400_000_files(tool, tmp_path):
    for number in range(2000):
        files = {f"p{number}/part_{each}.py": f"value = {each}\n" * 20 for each in range(200)}
        write_package(tmp_path / "many", f"p{number}", files)
    tool.write("requirements.txt", "".join(f"p{number}==1.0\n" for number in range(2000)))
    words = ("--install=requirements.txt", "--base", write_python_base(tmp_path / "base"), "--offline")
    seconds, megabytes = tool.cost("build", *words, "--find-links", tmp_path / "many", "-o", "out")
    print(f"{seconds} s of user CPU, {megabytes:.0f} MB")
    assert megabytes < 500
    image = Layout(tool.cwd / "out")
    assert len(image.layers) < 100
    assert sum(run("tar", "-tf", image.path(layer)).count("/part_") for layer in image.layers) == 400_000
