"""Seeded faults. Each build ends in the right digest or a clear error, and a tag never points at a part of an image."""

import collections
import os
import random
import resource
import shutil
import time

import pytest
from support.images import digest_of
from support.system import run

IMAGE = ("12.1", "--components", "runtime,cudnn", "--retries", "3")
FLIPS = {"flip down": r"^GET .*\.(whl|deb)", "flip up": r"^PATCH"}
NETWORK = ["reset", "stall", "429", "5xx", *FLIPS]
KINDS = [*NETWORK, "disk", "kill", "crowd"]


def flipped(content, dice):
    content = bytearray(content)
    content[dice.randrange(len(content))] ^= 1 << dice.randrange(8)
    return bytes(content)


class Saboteur:
    """A hook for the index and the registry's front that hits a few requests, and at times one for good."""

    def __init__(self, kind, dice, index, front):
        self.kind, self.dice, self.index, self.front = kind, dice, index, front
        self.skip, self.left, self.hits = dice.randrange(6 if kind in FLIPS else 50), dice.choice([1, 1, 3, 99]), 0

    def __call__(self, request):
        if not request.matches(FLIPS.get(self.kind, "")):
            return
        self.skip -= 1
        if self.skip >= 0 or self.hits >= self.left:
            return
        self.hits += 1
        file = request.command == "GET" and request.server.owner is self.index and self.index.file(request)
        if self.kind in ("429", "5xx"):
            request.reply(429 if self.kind == "429" else self.dice.choice([500, 502, 503, 504]))
        elif self.kind in FLIPS:
            changed = flipped(file.read_bytes() if file else request.body(), self.dice)
            request.reply(*((200, changed) if file else self.front.ask(request, body=changed)))
        else:
            if file:
                request.start(200, file.stat().st_size, {})
                request.wfile.write(file.read_bytes()[: self.dice.randrange(file.stat().st_size)])
            elif request.server.owner is self.front and self.dice.random() < 0.5:
                self.front.ask(request)  # it goes through, and its reply is lost
            time.sleep(1.5 if self.kind == "stall" else 0)
            request.reset()


def start_faulty(kind, dice, tool, words, seconds):
    if kind == "disk":
        limit = dice.randrange(6_000_000)
        return [tool.start(*words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))]
    builds = [tool.start(*words) for _ in range(8 if kind == "crowd" else 1)]
    if kind in ("kill", "crowd"):
        time.sleep(dice.random() * seconds)
        builds[0].kill()
    return builds


@pytest.mark.parametrize("count", [18, pytest.param(200, marks=pytest.mark.full)])
def test_faults(tool, index, front, registry, repo, count):
    started = time.monotonic()
    digest = tool.digest(*IMAGE, "--push", "-t", f"{front.host}/{repo}:1")
    seconds = time.monotonic() - started
    outcomes = collections.Counter()
    for seed in range(count):
        dice, kind, name = random.Random(seed), KINDS[seed % len(KINDS)], f"{repo}-{seed}"
        words = ("build", *IMAGE, "--push", "-t", f"{front.host}/{name}:1", "-o", "out")
        words += ("--timeout", "1" if kind == "stall" else "60")
        shutil.rmtree(tool.cache)
        shutil.rmtree(tool.cwd / "out", ignore_errors=True)
        saboteur = Saboteur(kind, dice, index, front)
        if kind in NETWORK:
            index.hook = front.hook = saboteur
        builds = start_faulty(kind, dice, tool, words, seconds)
        for build in builds:
            out, said = build.communicate(timeout=300)
            context = f"seed {seed}, {kind}: {said}"
            assert build.returncode in ((0, -9) if kind in ("kill", "crowd") else (0, 1)), context
            assert build.returncode != 0 or out.endswith(digest + "\n"), context
            assert build.returncode != 1 or (out == "" and "error: " in said), context
            assert kind != "flip up" or saboteur.left > 3 or build.returncode == 0, context
            outcomes[kind, build.returncode] += 1
        assert kind not in NETWORK or saboteur.hits, f"seed {seed} hit nothing"
        index.hook = front.hook = lambda request: None

        if manifest := registry.manifest(name, "1"):
            assert digest_of(registry.get(f"{name}/manifests/1")) == digest
            for blob in [manifest["config"], *manifest["layers"]]:
                assert digest_of(registry.get(f"{name}/blobs/{blob['digest']}")) == blob["digest"]
        if (tool.cwd / "out/index.json").exists():
            run("skopeo", "copy", "oci:out:1", "dir:copy", cwd=tool.cwd)
        assert tool(*words).endswith(digest + "\n"), f"seed {seed}, {kind}"
    print(sorted(outcomes.items()))
    assert {status for _, status in outcomes} == {0, 1, -9}


@pytest.mark.engine
@pytest.mark.parametrize("words", ["build --cache-dir small", "build -o small/a.tar", "install --prefix small/cuda"])
def test_a_disk_that_is_really_full(tool, words):
    small = tool.cwd / "small"
    small.mkdir()
    run("mount", "-t", "tmpfs", "-o", "size=3m", "tmpfs", small)
    try:
        assert "No space left on device" in tool.fails(*words.split(), *IMAGE)
        assert os.listdir(small) == (["v1"] if "cache" in words else [])
        run("mount", "-o", "remount,size=99m", small)
        tool(*words.split(), *IMAGE)
    finally:
        run("umount", small)
