"""Wheels far beyond the usual. Memory is checked; the times are printed for docs/performance.md."""

import zipfile
import zlib

import pytest
from support import real, toy
from support.images import Layout
from support.system import run

pytestmark = pytest.mark.full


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


@pytest.mark.parametrize("size", [700e6, 7e9])
def test_a_huge_member(tool, tmp_path, size):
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
    assert f" {count * len(piece)} " in run("tar", "-tvf", cost(tool, tmp_path, path))


@pytest.mark.parametrize("count", [10_000, 100_000])
def test_very_many_files(tool, tmp_path, count):
    headers = {f"nvidia/nccl/include/part_{n % 500}/header_{n}.h": f"int f{n}(void);\n" * 200 for n in range(count)}
    layer = cost(tool, tmp_path, toy.write_component(tmp_path / "wheels", "nccl", "9", extra=headers))
    assert run("tar", "-tf", layer).count("/header_") == count
