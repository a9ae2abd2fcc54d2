"""What one command costs the whole machine."""

import mmap
import os
import select
import subprocess
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

Figures = dict[str, float]


def busy_seconds() -> float:
    user, nice, system, _, _, interrupts, soft = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + interrupts + soft) / os.sysconf("SC_CLK_TCK")


def loopback_bytes() -> int:
    return int(Path("/sys/class/net/lo/statistics/rx_bytes").read_text())


def resident_bytes(pid: int) -> int:
    """Of a process and all below it."""
    try:
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        children = [c for path in Path(f"/proc/{pid}/task").glob("*/children") for c in path.read_text().split()]
    except OSError:
        return 0
    return own + sum(resident_bytes(int(child)) for child in children)


def used_bytes(folder: Path) -> int:
    disk = os.statvfs(folder)
    return (disk.f_blocks - disk.f_bfree) * disk.f_frsize


def touch_memory(wheels: Iterable[Path]) -> None:
    """Uses and frees the memory that a client's and a registry's copy of the wheels will take.

    A virtual machine's host may take idle pages away, and their next use then costs more than a build's own work on
    them. Which method paid for that would depend on what ran before it.
    """
    size = sum(wheel.stat().st_size for wheel in wheels) * 5 // 2
    with mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS) as memory:
        memory.madvise(mmap.MADV_HUGEPAGE)
        for offset in range(0, len(memory), mmap.PAGESIZE):
            memory[offset] = 1


def measure(script: str, folder: Path, env: dict[str, str], daemon: int | None = None) -> Figures:
    """Runs a bash script in `folder`. Memory and disk are sampled, and `daemon` counts toward memory."""
    os.sync()

    disk, cpu, moved = used_bytes(folder), busy_seconds(), loopback_bytes()
    peak_memory = peak_disk = 0
    with tempfile.TemporaryFile("w+") as log, tempfile.NamedTemporaryFile("w+") as usage:
        command = ["/usr/bin/time", "-o", usage.name, "-f", "%M", "bash", "-euo", "pipefail", "-c", script]
        started = time.monotonic()
        process = subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log)
        ended = os.pidfd_open(process.pid)
        while not select.select([ended], [], [], 0.2)[0]:
            peak_memory = max(peak_memory, resident_bytes(process.pid) + (resident_bytes(daemon) if daemon else 0))
            peak_disk = max(peak_disk, used_bytes(folder) - disk)
        wall = time.monotonic() - started
        os.close(ended)
        if process.wait() != 0:
            log.seek(0)
            raise SystemExit(f"{script}\nfailed:\n{log.read()[-3000:]}")
        peak_memory = max(peak_memory, int(usage.read()) * 1024)
    peak_disk = max(peak_disk, used_bytes(folder) - disk)
    return {
        "wall": wall,
        "cpu": busy_seconds() - cpu,
        "memory": peak_memory,
        "disk": peak_disk,
        "moved": loopback_bytes() - moved,
    }
