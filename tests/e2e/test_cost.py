"""Odd inputs cost no more than their size warrants."""

import json
import time

import pytest
from support import toy
from support.images import tar_of, toy_base, write_layout

IMAGE = ("12.1", "--components", "runtime")


def cost_on(tool, folder, tars):
    write_layout(folder, tars)
    return tool.cost("build", *IMAGE, "--base", f"oci:{folder}", "-o", folder / "out")


@pytest.mark.unsanitized
def test_hard_links_and_copies_of_libc_are_not_held_in_memory(tool, tmp_path):
    large = {"etc/ld.so.cache": bytes(4_000_000)}
    links = {f"opt/link{n}": ["etc/ld.so.cache"] for n in range(50)}
    copies = {f"opt/{n}/libc.so.6": bytes(4_000_000) for n in range(25)}
    _, plain = cost_on(tool, tmp_path / "plain", [toy_base(more=large)])
    _, linked = cost_on(tool, tmp_path / "linked", [toy_base(more=large | links | copies)])
    assert linked < plain + 50


def test_a_small_layer_costs_nothing_for_the_files_below_it(tool, tmp_path):
    many = toy_base(more={f"opt/lib/p{n // 400}/m{n // 20}/f{n}.py": b"" for n in range(30_000)})
    few, _ = cost_on(tool, tmp_path / "few", [many])
    more, _ = cost_on(tool, tmp_path / "more", [many, *(tar_of({f"x{n}": b""}) for n in range(120))])
    assert more < 2 * few + 0.3


@pytest.mark.unsanitized
@pytest.mark.parametrize("form", ["html", "json"])
def test_a_huge_page_takes_a_few_times_its_size(tool, index, form):
    names = [f"nvidia_nccl_cu12-2.{n}-py3-none-manylinux_2_27_x86_64.whl" for n in range(60_000)]
    if form == "html":
        page = "".join(f'<a href="/f/{name}#sha256={"a" * 64}">{name}</a>\n' for name in names)
    else:
        page = json.dumps({"files": [{"filename": n, "url": f"/f/{n}", "hashes": {"sha256": "a" * 64}} for n in names]})
    _, idle = tool.cost("plan", "12.1", "-c", "cudnn@9.10.2.21")
    index.hook = lambda request: request.reply(200, page, {"Content-Type": f"text/{form}"})
    _, peak = tool.cost("plan", "12.1", "-c", "nccl@2.59999")
    assert peak - idle < 6 * len(page) / 1e6


def test_a_long_file_costs_no_more_with_crlf(tool):
    seconds = {}
    for end in ("\n", "\r\n"):
        tool.write("requirements.txt", f"# a comment{end}" * 300_000 + "nvidia-nccl-cu12==2.18.1")
        seconds[end], _ = tool.cost("plan", "--for", "requirements.txt")
    assert seconds["\r\n"] < 2 * seconds["\n"] + 0.5


@pytest.mark.parametrize("component", ["runtime", "runtime@12.1.99"], ids=["pinned", "unpinned"])
def test_a_local_wheel_over_the_limit_is_refused_unread(tool, tmp_path, component):
    wheel = toy.write_component(tmp_path / "local", "runtime", component.partition("@")[2])
    with wheel.open("wb") as file:
        file.truncate(64_000_000_001)
    started = time.monotonic()
    said = tool.fails("build", "12.1", "-c", component, "--base=scratch", "--find-links", wheel.parent)
    assert "over the limit of 64.00 GB" in said
    assert time.monotonic() - started < 5
