"""What people build most needs no wheel to be locked, because its records ship."""

import json
import re
import sys

import pytest
from support.servers import Server, project_of
from support.system import ROOT, run
from support.tool import Tool

TOOLKITS = sorted(path.stem for path in (ROOT / "specs/toolkits").iterdir())


class MetadataIndex(Server):
    """Lists the wheels that pip would take for a requirement, with their requirements. It has none of their bytes."""

    def __init__(self, requirement):
        super().__init__()
        dry_run = ("install", "-qq", "--dry-run", "--ignore-installed", "--use-feature=fast-deps", "--report", "-")
        items = json.loads(run(sys.executable, "-m", "pip", *dry_run, requirement))["install"]
        self.wheels = {item["download_info"]["url"].rpartition("/")[2]: item for item in items}

    def serve(self, request):
        asked = request.path.rstrip("/").rpartition("/")[2]
        for name, item in self.wheels.items():
            if asked == project_of(name):
                hashes = item["download_info"]["archive_info"]["hashes"]
                files = [{"filename": name, "url": name, "hashes": hashes, "core-metadata": True}]
                page = {"meta": {"api-version": "1.0"}, "name": asked, "files": files}
                return request.reply(200, page, {"Content-Type": "application/vnd.pypi.simple.v1+json"})
            if asked == name + ".metadata":
                fields = item["metadata"]
                lines = ["Metadata-Version: 2.1", f"Name: {fields['name']}", f"Version: {fields['version']}"]
                lines += [f"Provides-Extra: {extra}" for extra in fields.get("provides_extra", [])]
                lines += [f"Requires-Dist: {needed}" for needed in fields.get("requires_dist", [])]
                return request.reply(200, "\n".join(lines) + "\n\n")
        return request.reply(404)


def locked_layers(tool, *words):
    tool("lock", *words, "--base=scratch")
    (image,) = json.loads((tool.cwd / "cudalayer.lock").read_text())["images"]
    return [layer for plan in image["platforms"].values() for layer in plan["layers"]]


@pytest.mark.parametrize("toolkit", TOOLKITS)
def test_a_toolkits_default_components(tmp_path, toolkit):
    platforms = "amd64,arm64" if toolkit in ("12.8", "13.0") else "amd64"
    layers = locked_layers(Tool(tmp_path), toolkit, "--platform", platforms, "--offline")
    assert sum(layer["record"]["size"] for layer in layers) > 1.5e9


@pytest.mark.full
def test_the_wheels_of_every_torch_from_2_6_on(tmp_path):
    """Fails once a newer torch pins other wheels; ci/refresh-records adds them."""
    versions = json.loads(run(sys.executable, "-m", "pip", "index", "versions", "--json", "torch"))["versions"]
    versions = [version for version in versions if not re.match(r"1\.|2\.[0-5]\.", version)]
    assert len(versions) >= 15
    for version in versions:
        with MetadataIndex(f"torch=={version}") as index:
            tool = Tool(tmp_path / version, CUDALAYER_INDEX_URL=index.url + "/simple")
            python = f"--python={sys.version_info.major}.{sys.version_info.minor}"
            assert len(locked_layers(tool, "--for", f"torch=={version}", python, "--platform=amd64")) >= 12
            assert index.seen(r"\.whl$") == []
