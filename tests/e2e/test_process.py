"""What a parent process can do to us: closed streams, odd signals, tight limits and a cache that is not ours."""

import hashlib
import itertools
import os
import random
import resource
import shutil
import signal
import subprocess
import tarfile
import tempfile
import time
from pathlib import Path

import pytest
from support import toy
from support.system import PROGRAMS, run, wait_for
from support.tool import BINARY, Tool

IMAGE = ("12.1", "--components", "runtime,cudnn")


def test_closed_streams_do_not_reach_the_archive(tool):
    build = tool.start("build", *IMAGE, "-v", "-o", "a.tar", preexec_fn=lambda: [os.close(n) for n in (0, 1, 2)])
    assert (build.communicate(), build.returncode) == (("", ""), 0)
    with tarfile.open(tool.cwd / "a.tar") as tar:
        blobs = {m.name[-64:]: tar.extractfile(m).read() for m in tar if m.isfile() and m.name.startswith("blobs/")}
    assert len(blobs) == 8
    assert {hashlib.sha256(content).hexdigest() for content in blobs.values()} == set(blobs)


def test_an_ignored_sigchld_hides_no_failure(tool):
    engine = tool.write("engine", '#!/bin/sh\n[ "$1" = version ] || { cat >/dev/null; echo disk full >&2; exit 1; }\n')
    engine.chmod(0o755)
    ignore = {"preexec_fn": lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN)}
    assert "failed: disk full" in tool.fails("build", *IMAGE, "--load", "--engine", engine, **ignore)


def assert_stops_at_once(process):
    process.send_signal(signal.SIGINT)
    out, said = process.communicate(timeout=1)
    assert (process.returncode, out, said.splitlines()[-1]) == (130, "", "error: interrupted"), said


def test_ctrl_c_is_heard_though_it_was_blocked_and_gets_no_hint(tool, front, repo):
    front.hook = lambda request: request.matches("^POST") and time.sleep(5)
    block = {"preexec_fn": lambda: signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])}
    process = tool.start("build", *IMAGE, "--push", "-t", f"{front.host}/{repo}:1", **block)
    wait_for(lambda: front.seen("^POST"))
    assert_stops_at_once(process)


def test_ctrl_c_while_a_lock_is_read_from_a_pipe(tool):
    process = tool.start("build", "--lock", "/dev/stdin", stdin=(ends := os.pipe())[0])
    time.sleep(0.5)
    assert_stops_at_once(process)
    for end in ends:
        os.close(end)


def test_ctrl_c_does_not_wait_for_zstd(tool, tmp_path):
    slow = random.Random(1).randbytes(30_000_000).hex()
    toy.write_component(tmp_path / "wheels", "nccl", "2.99", extra={"nvidia/nccl/lib/slow": slow})
    # The build ends without joining zstd's workers, which ThreadSanitizer would wait for and then report.
    tool.env["TSAN_OPTIONS"] += ":atexit_sleep_ms=0:report_thread_leaks=0"
    process = tool.start("build", "12.1", "-c", "nccl@2.99", "--base=scratch", "--compression=zstd:19")
    wait_for(lambda: int(Path(f"/proc/{process.pid}/stat").read_text().split()[13]) > 200)  # 2 s of user time
    assert_stops_at_once(process)
    assert list(tool.cwd.iterdir()) == []


@pytest.fixture
def stranger(tool, tmp_path):
    """cudalayer as a user without root's rights, and the options that make it so."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        other = Tool(Path(name))
        other.binary = shutil.copy(BINARY, name)
        specs = shutil.copytree(tmp_path / "specs", Path(name) / "specs")
        other.env = tool.env | {"HOME": str(other.home), "CUDALAYER_SPECS": specs}
        run("chmod", "-R", "a+rwX", name)
        yield other, {"user": 54321, "group": 54321, "extra_groups": []} if os.getuid() == 0 else {}
        run("chmod", "-R", "u+w", name)


def test_a_read_only_cache_serves_what_it_has(stranger, index, registry, repo):
    tool, as_user = stranger
    digest = tool.digest(*IMAGE, "-o", "first.tar")
    largest = max((tool.cache / "v1/files").iterdir(), key=lambda path: path.stat().st_size)
    run("chmod", "-R", "a-w", tool.cache)
    assert tool.digest(*IMAGE, "--offline", "--push", "-t", f"{registry.host}/{repo}:1", **as_user) == digest
    tool("verify", f"{registry.host}/{repo}:1", status=1, **as_user)
    assert "error" not in tool.said

    largest.chmod(0o644)
    largest.write_bytes(bytes(largest.stat().st_size))
    index.log.clear()
    assert tool.digest(*IMAGE, "-o", "second.tar", **as_user) == digest
    assert len(index.downloads()) == 1


def limited(kind, value):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (value, value))}


@pytest.mark.unsanitized
def test_running_out_of_threads_names_the_limit(stranger):
    tool, as_user = stranger
    said = tool.fails("build", *IMAGE, **limited(resource.RLIMIT_NPROC, 2), **as_user)
    assert "cannot start a thread" in said
    assert "2 processes and threads (ulimit -u)" in said


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("kind", "values", "name"),
    [
        (resource.RLIMIT_AS, range(90_000_000, 400_000_000, 30_000_000), "-v"),
        (resource.RLIMIT_NOFILE, range(6, 30, 3), "-n"),
    ],
    ids=["memory", "files"],
)
def test_running_out_names_the_limit_and_keeps_the_cache(tool, index, kind, values, name):
    words = ("build", *IMAGE, "--compression=zstd", "--repack")
    expected = tool(*words)
    refusals = 0
    for value in values:
        process = tool.start(*words, "--offline", **limited(kind, value), stdin=subprocess.DEVNULL)
        out, said = process.communicate()
        if process.returncode == 127:
            continue  # the loader itself had no room
        assert out == expected or (process.returncode == 1 and f"(ulimit {name})" in said), said
        refusals += process.returncode
    assert refusals > 0
    assert tool(*words, "--offline") == expected


@pytest.mark.unsanitized
def test_memory_may_run_out_at_the_start_of_any_thread(tool, cc):
    """libzstd starts its workers first, and then makes the tables that it cannot do without."""
    cc((PROGRAMS / "starve.c").read_text(), "starve.so", "-Wall", "-Werror", "-D_GNU_SOURCE")
    words = ("build", *IMAGE, "--compression=zstd", "--repack", "--jobs=1")
    expected = tool(*words)
    refusals = 0
    for thread in itertools.count(1):
        starving = {"LD_PRELOAD": cc.folder / "starve.so", "STARVE_AT_THREAD": thread}
        process = tool.start(*words, "--offline", env=starving)
        out, said = process.communicate()
        assert out == expected or (process.returncode == 1 and "out of memory" in said), (thread, said)
        if "reached that thread" not in said:
            break
        refusals += process.returncode
    assert refusals > 0
