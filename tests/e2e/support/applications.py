"""Made-up applications, and ways to look into their images."""

import base64
import csv
import hashlib
import os
import stat
import zipfile

from .images import toy_base, write_layout

PYTHON = {"usr/bin/python3.11": b"", "usr/bin/python3": "python3.11", "etc/debian_version": b""}
SITE = "venv/lib/python3.11/site-packages"
PYPROJECT = """[project]
name = "My.App"
version = "1.0"
requires-python = ">=3.11"
dependencies = {dependencies}
scripts.serve = "my_app:main"
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
"""


def write_python_base(folder, more=None):
    write_layout(folder, [toy_base(more=PYTHON | (more or {}))])
    return f"oci:{folder}"


def write_project(tool, dependencies, more=""):
    tool.write("pyproject.toml", PYPROJECT.format(dependencies=dependencies) + more)
    tool.write("src/my_app/__init__.py", "def main():\n    print('served')\n")


def write_package(folder, project, files, version="1.0", tag="py3-none-any", executable=(), stem=None):
    """A wheel with a true RECORD. In a name, DATA and INFO stand for its .data and .dist-info folders."""
    named = f"{project.replace('-', '_')}-{version}"
    stem = stem or named
    info = {"INFO/METADATA": f"Metadata-Version: 2.1\nName: {project}\nVersion: {version}\n"}
    info["INFO/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n"
    folder.mkdir(parents=True, exist_ok=True)
    record = ""
    with zipfile.ZipFile(folder / f"{named}-{tag}.whl", "w") as wheel:
        for name, text in (info | files).items():
            content = text if isinstance(text, bytes) else text.encode()
            member = zipfile.ZipInfo(name.replace("DATA/", f"{stem}.data/").replace("INFO/", f"{stem}.dist-info/"))
            member.external_attr = (stat.S_IFREG | (0o755 if name in executable else 0o644)) << 16
            wheel.writestr(member, content, zipfile.ZIP_DEFLATED if len(content) % 4 else zipfile.ZIP_STORED, 1)
            record += f'"{member.filename}",{record_hash(content)},{len(content)}\n'
        wheel.writestr(f"{stem}.dist-info/RECORD", record + f"{stem}.dist-info/RECORD,,\n")
    return folder / f"{named}-{tag}.whl"


def record_hash(content):
    return "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")


def assert_records_are_right(site):
    """Each line is true, and each file of site-packages has one."""
    listed = set()
    for record in site.glob("*.dist-info/RECORD"):
        for name, digest, size in csv.reader(record.read_text().splitlines()):
            path = site / name
            listed.add(os.path.normpath(path))
            if digest:
                assert (record_hash(path.read_bytes()), path.stat().st_size) == (digest, int(size)), name
            else:
                assert path == record or path.is_symlink(), name
    assert listed
    assert {str(path) for path in site.rglob("*") if not path.is_dir()} - listed <= {f"{site}/_cudalayer_pip.pth"}


def installed_files(venv):
    """By path, a hash and the execute bit of each file that does not depend on the installer."""
    generated = {"RECORD", "INSTALLER", "REQUESTED", "direct_url.json", "uv_cache.json", "uv_build.json"}
    found = {}
    for path in venv.rglob("*"):
        name = str(path.relative_to(venv))
        if path.is_symlink() or path.is_dir() or (path.name in generated and path.parent.suffix == ".dist-info"):
            continue
        with path.open("rb") as file:
            if name.startswith("bin/") and file.readline().rstrip().endswith(b"/python"):
                found[name] = "a script"
            elif "/" in name and not name.startswith(("lib/python3.11/site-packages/nvidia", "bin/activ", "bin/deact")):
                file.seek(0)
                found[name] = (hashlib.file_digest(file, "sha256").hexdigest(), os.access(path, os.X_OK))
    return found
