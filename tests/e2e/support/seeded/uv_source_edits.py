"""Edits of a workspace's projects, sources and indexes."""

import json
import re

from .common import DoesNotApply, Edits, pick
from .uv_requirement_edits import rename
from .uv_workspaces import ROOT, SHIM, UV_BUILD

EDITS = Edits()
edit = EDITS.add


@edit
def raise_a_version(workspace, dice):
    workspace.project(pick(dice, workspace.members()))["version"] = "1.1"


@edit
def pad_a_projects_version(workspace, dice):
    workspace.project(pick(dice, workspace.projects()))["version"] = dice.choice(["1", "1.0.0", "v1.0"])


@edit
def respell_a_project(workspace, dice):
    folder = pick(dice, workspace.projects())
    workspace.project(folder)["name"] = workspace.name(folder).upper().replace("-", "_")


@edit
def switch_whether_a_member_is_a_package(workspace, dice):
    folder = pick(dice, workspace.members())
    if "build-system" in workspace.documents[folder]:
        workspace.settings(folder)["package"] = False
    else:
        workspace.settings(folder).pop("package", None)
        workspace.documents[folder]["build-system"] = UV_BUILD


def shim(workspace):
    if SHIM not in workspace.documents:
        raise DoesNotApply
    return workspace.project(SHIM)


@edit
def raise_a_path_dependencys_version(workspace, dice):
    shim(workspace)["version"] = "1.1"


@edit
def add_to_a_path_dependency(workspace, dice):
    shim(workspace)["dependencies"].append("pinned")


@edit
def add_to_a_path_dependencys_extra(workspace, dice):
    shim(workspace)["optional-dependencies"]["fast"].append("pinned")


@edit
def add_to_a_path_dependencys_group(workspace, dice):
    shim(workspace)
    workspace.add(SHIM, "group", "lint", "pinned")


def source_of(workspace, dice, name):
    """The table of sources that has the name."""
    return pick(dice, (sources for sources in map(workspace.sources, workspace.documents) if name in sources))


@edit
def move_a_path_dependency(workspace, dice):
    source_of(workspace, dice, "shim")["shim"]["path"] += "2"
    workspace.documents[SHIM + "2"] = workspace.documents.pop(SHIM)


@edit
def respell_a_path(workspace, dice):
    source = source_of(workspace, dice, "shim")["shim"]
    source["path"] = "./" + source["path"].replace("vendor/", "vendor/../vendor/") + "/"


@edit
def switch_whether_a_path_is_editable(workspace, dice):
    source = source_of(workspace, dice, "shim")["shim"]
    if "build-system" not in workspace.documents[SHIM]:
        raise DoesNotApply
    source["editable"] = not source.get("editable")


@edit
def name_another_local_wheel(workspace, dice):
    source = source_of(workspace, dice, "local")["local"]
    source["path"] = source["path"].replace("1.0", "2.0")


@edit
def name_another_url(workspace, dice):
    source = source_of(workspace, dice, "direct")["direct"]
    source["url"] = source["url"].replace("direct-1.0", "direct-2.0")


@edit
def move_a_url_into_the_requirement(workspace, dice):
    url = source_of(workspace, dice, "direct").pop("direct")["url"]
    listed = pick(dice, (listed for listed in workspace.lists() if "direct" in listed))
    listed[listed.index("direct")] = f"direct @ {url}"


@edit
def remove_a_source(workspace, dice):
    name = pick(dice, (n for n in ("spark", "blaze", "flux", "local") if workspace.needs(n)))
    del source_of(workspace, dice, name)[name]


@edit
def add_a_source(workspace, dice):
    workspace.settings()["index"].insert(0, {"name": "mirror", "url": workspace.urls["mirror"], "explicit": True})
    workspace.sources(ROOT)["pinned"] = {"index": "mirror"}


@edit
def tie_a_package_to_the_index_that_it_came_from(workspace, dice):
    workspace.sources(ROOT)["pinned"] = {"index": index_named(workspace, dice, "main")["name"]}


@edit
def add_a_source_that_nothing_needs(workspace, dice):
    workspace.sources(ROOT)["absent"] = {"index": "cpu"}


@edit
def respell_a_source(workspace, dice):
    rename(dice, map(workspace.sources, workspace.documents), "spark", "SPARK")


def listed_source(workspace, dice, least):
    tables = map(workspace.sources, workspace.documents)
    lists = (source for sources in tables for source in sources.values() if isinstance(source, list))
    return pick(dice, (source for source in lists if len(source) >= least))


@edit
def swap_the_indexes_of_a_source(workspace, dice):
    for source in listed_source(workspace, dice, 1):
        source["index"] = {"cpu": "cu128", "cu128": "cpu"}[source["index"]]


@edit
def reorder_a_source(workspace, dice):
    listed_source(workspace, dice, 2).reverse()


@edit
def narrow_a_source(workspace, dice):
    source = listed_source(workspace, dice, 1)[0]
    source["marker"] = " and ".join(filter(None, [source.get("marker"), "os_name == 'posix'"]))


@edit
def move_a_source_to_the_root(workspace, dice):
    folder = pick(dice, (folder for folder in workspace.members() if "spark" in workspace.sources(folder)))
    workspace.sources(ROOT)["spark"] = workspace.sources(folder).pop("spark")


def index_named(workspace, dice, name):
    return pick(dice, (index for index in workspace.settings()["index"] if index["name"] == name))


@edit
def move_an_explicit_index(workspace, dice):
    index_named(workspace, dice, dice.choice(["cpu", "cu128"]))["url"] = workspace.urls["mirror"]


@edit
def move_the_default_index(workspace, dice):
    index_named(workspace, dice, "main")["url"] = workspace.urls["mirror"]


@edit
def move_the_companys_index(workspace, dice):
    index_named(workspace, dice, "company")["url"] = workspace.urls["mirror"]


@edit
def remove_the_companys_index(workspace, dice):
    workspace.settings()["index"].remove(index_named(workspace, dice, "company"))


@edit
def add_a_slash_to_an_index(workspace, dice):
    pick(dice, workspace.settings()["index"])["url"] += "/"


@edit
def add_an_index(workspace, dice):
    added = {"name": "mirror", "url": workspace.urls["mirror"], "explicit": dice.random() < 0.5}
    workspace.settings()["index"].insert(0, added)


@edit
def reorder_indexes(workspace, dice):
    workspace.settings()["index"].reverse()


@edit
def rename_an_index(workspace, dice):
    text = json.dumps(workspace.documents)
    workspace.documents = json.loads(re.sub(r'("name"|"index"): "cu128"', r'\1: "cuda"', text))
