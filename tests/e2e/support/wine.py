"""Runs Windows programs under Wine, in one prefix that is kept between runs."""

import functools
import re
import subprocess

from .system import KEPT

WINE, SERVER = "/usr/lib/wine/wine64", "/usr/lib/wine/wineserver64"
SETTINGS = {
    "WINEPREFIX": str(KEPT / "wine"),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "mscoree=;mshtml=",
    "LANG": "C.UTF-8",
}


@functools.cache
def start():
    """Keeps Wine's server up for some time, so that programs start quickly and its helpers hold none of their pipes."""
    quiet = {"env": SETTINGS, "stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    (KEPT / "wine").mkdir(parents=True, exist_ok=True)
    subprocess.run([SERVER, "-p600"], check=False, **quiet)
    subprocess.run([WINE, "wineboot"], check=True, **quiet)
    # Without this key, the user's folders come from the variables that a test sets.
    subprocess.run([WINE, "reg", "delete", r"HKCU\Volatile Environment", "/f"], check=False, **quiet)


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def settings_for(home):
    start()
    folders = {"USERPROFILE": home, "LOCALAPPDATA": home / ".cache", "APPDATA": home / "Roaming"}
    return SETTINGS | {name: windows_path(folder) for name, folder in folders.items()}


def with_unix_paths(text):
    """So that a test can look for the path that it passed."""
    return re.sub(r'Z:([\\/][^\s"]*(?<!\\))', lambda path: re.sub(r"\\+", "/", path[1]), text)
