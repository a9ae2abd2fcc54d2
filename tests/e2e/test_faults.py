"""Seeded faults. Each run ends in the right result or a clear error, and a tag never points at a part of an image."""

import collections
import os
import random
import re
import resource
import shutil
import time

import pytest
from support.images import digest_of
from support.servers import LOGIN_PAGE, metadata_of
from support.system import run, snapshot

IMAGE = ("12.1", "--components", "runtime,cudnn", "--retries", "3")
# The requests that each kind of fault can hit, and how many of them a build makes at the least.
NETWORK = {
    "reset": ("", 40),
    "stall": ("", 40),
    "429": ("", 40),
    "5xx": ("", 40),
    "login page": ("", 40),
    "flip down": (r"^GET .*\.(whl|deb)$", 4),
    "flip up": ("^PATCH", 6),
    "flip manifest": ("^PUT .*/manifests/", 2),
    "cut metadata": (r"\.metadata$", 2),
    "lost blob": ("^PUT .*/manifests/", 1),
}
KINDS = [*NETWORK, "disk", "kill", "crowd", "installs"]
# A build must get over one fault of these kinds by itself.
MENDED = {"reset", "429", "5xx", "flip down", "flip up", "flip manifest", "cut metadata", "lost blob"}


def flipped(content, dice):
    content = bytearray(content)
    content[dice.randrange(len(content))] ^= 1 << dice.randrange(8)
    return bytes(content)


class Saboteur:
    """A hook for the index and the registry's front that hits a few requests, and at times all that follow."""

    def __init__(self, kind, dice, index, front):
        self.kind, self.dice, self.index, self.front = kind, dice, index, front
        self.pattern, requests = NETWORK[kind]
        self.skip, self.limit, self.hits = dice.randrange(requests), dice.choice([1, 1, 1, 3, 99]), 0

    def __call__(self, request):
        if not request.matches(self.pattern):
            return
        self.skip -= 1
        if self.skip < 0 and self.hits < self.limit:
            self.hits += 1
            self.hit(
                request, request.command == "GET" and request.server.owner is self.index and self.index.file(request)
            )

    def hit(self, request, file):
        if self.kind in ("429", "5xx"):
            request.reply(429 if self.kind == "429" else self.dice.choice([500, 502, 503, 504]))
        elif self.kind == "login page":
            request.reply(*LOGIN_PAGE)
        elif self.kind == "flip down":
            request.reply(200, flipped(file.read_bytes(), self.dice))
        elif self.kind in ("flip up", "flip manifest"):
            request.reply(*self.front.ask(request, body=flipped(request.body(), self.dice)))
        elif self.kind == "cut metadata":
            lines = metadata_of(file).splitlines(keepends=True)
            request.reply(200, b"".join(lines[: self.dice.randrange(len(lines))]))
        elif self.kind == "lost blob":
            blob = self.dice.choice(re.findall(rb'"digest":"(sha256:\w+)"', request.body())).decode()
            self.front.ask(request, "DELETE", request.path.partition("/manifests/")[0] + "/blobs/" + blob, b"")
        else:
            self.break_connection(request, file)

    def break_connection(self, request, file):
        if file and request.matches(r"\.(whl|deb)$"):
            request.start(200, file.stat().st_size, {})
            request.wfile.write(file.read_bytes()[: self.dice.randrange(file.stat().st_size)])
        elif request.server.owner is self.front and self.dice.random() < 0.5:
            self.front.ask(request)  # it goes through, and its reply is lost
        time.sleep(1.5 if self.kind == "stall" else 0)
        request.reset()


def with_small_disk(dice):
    limit = dice.randrange(6_000_000)
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))}


def start_faulty(kind, dice, tool, words, seconds):
    builds = [
        tool.start(*words, **with_small_disk(dice) if kind == "disk" else {})
        for _ in range(4 if kind == "crowd" else 1)
    ]
    if kind in ("kill", "crowd"):
        time.sleep(dice.random() * seconds)
        builds[0].kill()
    return builds


def check_published(tool, registry, name, digest):
    """What is visible is the whole image, as an independent client reads it. Returns how many places have it."""
    places = [f"docker://{registry.host}/{name}:1"] if registry.get(f"{name}/manifests/1") else []
    places += ["oci:out:1"] if (tool.cwd / "out/index.json").exists() else []
    for place in places:
        run("skopeo", "copy", "--src-tls-verify=false", place, "dir:copy", cwd=tool.cwd)
        assert digest_of((tool.cwd / "copy/manifest.json").read_bytes()) == digest
    return len(places)


def whoever_made_the_folder(files):
    """The receipt says whether its install did, and a failing one may have come first."""
    receipt = "share/cudalayer/receipt.json"
    return files | {receipt: files[receipt].replace(b'  "made_the_folder": true,\n', b"")}


def failing_installs_beside_good_ones(tool, dice, expected):
    shutil.rmtree(tool.cwd / "cuda", ignore_errors=True)
    words = ("install", *IMAGE, "--prefix", "cuda")
    doomed = tool.start("install", "12.1", "-c", "cudnn@9.2.0.82", "--prefix", "cuda", **with_small_disk(dice))
    time.sleep(dice.random() * 0.02)
    stopped, good = tool.start(*words), tool.start(*words)
    time.sleep(dice.random() * 0.1)
    dice.choice([stopped.kill, stopped.terminate])()
    assert "error: " in doomed.communicate()[1]
    stopped.communicate()
    assert (good.communicate()[0], good.returncode) == (f"{tool.cwd}/cuda\n", 0)
    tool("path", "lib", "cudnn", "--prefix", "cuda")
    found = {path: file for path, file in snapshot(tool.cwd / "cuda").items() if path[0] != "."}
    assert whoever_made_the_folder(found) == whoever_made_the_folder(expected)


@pytest.mark.usefixtures("frameworks")
@pytest.mark.parametrize(
    "seeds",
    [
        range(28),
        *(pytest.param(range(n, n + 250), marks=[pytest.mark.full, pytest.mark.soak]) for n in range(28, 2028, 250)),
    ],
    ids=lambda seeds: f"from-{seeds[0]}",
)
def test_faults(tool, index, front, registry, repo, seeds):
    image = ("12.1", "--for", "vision==1.0", "--retries", "3")
    started = time.monotonic()
    digests = {
        base: tool.digest(*image, "--base", base, "--push", "-t", f"{front.host}/{repo}:1")
        for base in ("minimal", "scratch")
    }
    seconds = (time.monotonic() - started) / 3
    tool("install", *IMAGE, "--prefix", "cuda")
    installed = snapshot(tool.cwd / "cuda")
    outcomes = collections.Counter()
    for seed in seeds:
        dice, kind, name = random.Random(seed), KINDS[seed % len(KINDS)], f"{repo}-{seed}"
        shutil.rmtree(tool.cache)
        if kind == "installs":
            failing_installs_beside_good_ones(tool, dice, installed)
            outcomes[kind, 0] += 1
            continue
        base = "minimal" if seed % 5 == 0 else "scratch"
        words = ("build", *image, "--base", base, "--push", "-t", f"{front.host}/{name}:1", "-o", "out")
        shutil.rmtree(tool.cwd / "out", ignore_errors=True)
        if kind in NETWORK:
            index.hook = front.hook = saboteur = Saboteur(kind, dice, index, front)
        builds = start_faulty(kind, dice, tool, (*words, "--timeout", "1" if kind == "stall" else "60"), seconds)
        for build in builds:
            out, said = build.communicate(timeout=300)
            context = f"seed {seed}, {kind}: {said}"
            assert build.returncode in ((0, -9) if kind in ("kill", "crowd") else (0, 1)), context
            assert build.returncode != 0 or out.endswith(digests[base] + "\n"), context
            assert build.returncode != 1 or (out == "" and "error: " in said), context
            assert build.returncode == 0 or kind not in MENDED or saboteur.hits > 1, context
            assert build.returncode == 0 or kind != "login page" or "login page" in said, context
            outcomes[kind, build.returncode] += 1
        assert kind not in NETWORK or saboteur.hits, f"seed {seed} hit nothing"
        index.hook = front.hook = lambda request: None

        places = check_published(tool, registry, name, digests[base])
        assert places == 2 or all(build.returncode != 0 for build in builds), f"seed {seed}, {kind}"
        assert tool(*words).endswith(digests[base] + "\n"), f"seed {seed}, {kind}"
        assert not list(tool.cwd.rglob(".cudalayer-tmp-*")), f"seed {seed}, {kind}"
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
