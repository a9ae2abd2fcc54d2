import os
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PROGRAMS = ROOT / "tests/e2e/programs"
# Real wheels and bases are kept here between runs.
KEPT = Path(os.environ.get("CUDALAYER_TEST_CACHE", Path.home() / ".cache/cudalayer-tests"))


def run(*command, **options):
    """The output of a command that must succeed."""
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, f"{command} ended with {done.returncode}:\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
    return done.stdout


def wait_for(ready, seconds=60):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if ready():
                return
        except OSError:
            pass
        time.sleep(0.01)
    raise TimeoutError(f"not ready after {seconds} s")


def snapshot(folder):
    """Every file's bytes and every link's target, by path."""
    return {
        str(path.relative_to(folder)): os.readlink(path) if path.is_symlink() else path.read_bytes()
        for path in Path(folder).rglob("*")
        if path.is_symlink() or not path.is_dir()
    }


def respellings(text):
    """A text as people really save it."""
    spaced = "".join(f"  {line} \t\n" if not line.endswith("\\") else f"  {line}\n" for line in text.splitlines())
    crlf = text.replace("\n", "\r\n")
    return [crlf.encode(), text.encode("utf-8-sig"), spaced.encode(), crlf.encode("utf-16"), text.rstrip().encode()]
