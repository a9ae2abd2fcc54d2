"""Edits of a workspace's requirements, extras and groups. uv alone judges which are harmless."""

import re

from packaging.specifiers import SpecifierSet

from .common import LIBRARIES, NEXT_PATCH, OPPOSITES, PYTHON, Edits, pick, table, with_keys_reversed

EDITS = Edits()
edit = EDITS.add


def any_library(workspace, dice, fits=lambda requirement: True):
    return pick(dice, (found for found in workspace.requirements() if found[2].name in LIBRARIES and fits(found[2])))


def text_edit(name, pattern, replacement):
    """Registers an edit that rewrites one requirement in which the pattern occurs."""

    def change(workspace, dice):
        matching = ((listed, at) for listed, at, _ in workspace.requirements() if re.search(pattern, listed[at]))
        listed, at = pick(dice, matching)
        listed[at] = re.sub(pattern, replacement, listed[at], count=1)

    EDITS[name] = change


text_edit("respell_a_name", r"^lib-(\w)", lambda found: f"Lib_{found[1].upper()}")
text_edit("respell_a_members_name", r"^core", "CORE")
text_edit("respell_a_wanted_extra", r"\[more\]", "[ More ]")
text_edit("reorder_wanted_extras", r"\[fast,web-ui\]", "[Web_UI, fast]")
text_edit("pad_a_version", r">=1\.0", ">=1.0.0")
text_edit("shorten_a_version", r"==(\d)\.0", r"==\1")
text_edit("prefix_a_version", r">=1\.0", ">= v1.0")
text_edit("reorder_specifiers", r">=1\.0,<3", "<3, >=1.0")
text_edit("repeat_a_specifier", r">=1\.0", ">=1.0,>=1.0")
text_edit("bracket_specifiers", r">=1\.0,<3", " (>=1.0,<3)")
text_edit("add_an_implied_specifier", r">=1\.0", ">=1.0,>=0.5")
text_edit("loosen_a_specifier", r">=1\.0", ">=0.9")
text_edit("change_an_operator", r">=1\.0", ">1.0")
text_edit("drop_a_specifier", r"!=1\.5|>=1\.0(,<3)?", "")
text_edit("drop_a_wanted_extra", r"\[more\]|\[fast\]", "")
text_edit("want_an_extra", r"^(lib-\w)(?![\[\w])", r"\1[more]")
text_edit("want_a_missing_extra", r"^(lib-\w)(?![\[\w])", r"\1[missing]")
text_edit("add_a_marker", r"^(lib-[^;]*)$", r"\1; os_name == 'posix'")
text_edit("add_a_marker_that_always_holds", r"^(lib-[^;]*)$", r"\1; os_name == 'nt' or os_name != 'nt'")
text_edit("add_a_marker_that_requires_python_implies", r"^(lib-[^;]*)$", r"\1; python_version >= '3.8'")
text_edit("drop_a_marker", r"^(lib-.*);.*", r"\1")
text_edit("narrow_a_marker", r"; (.*)", r"; (\1) and os_name == 'posix'")
text_edit("change_a_patch_level", rf"^(lib-.*)'({PYTHON}|{NEXT_PATCH})'", r"\1'3.11.99'")
text_edit("requote_a_marker", r"; .*", lambda found: found[0].replace("'", '"').replace(" == ", "=="))
text_edit("bracket_a_marker", r"; (.*)", r" ;((\1))")
text_edit("repeat_a_marker", r"; (.*)", r"; (\1) and (\1)")
text_edit("reorder_a_marker", r"; (.*) (and|or) (.*)", r"; \3 \2 \1")
text_edit("mirror_a_comparison", r"(\w+) (==|!=) ('[^']*')", r"\3 \2 \1")
text_edit("use_the_full_version", r"python_version (<|>=) '3.12'", r"python_full_version \1 '3.12.0'")
text_edit("use_the_previous_minor", r"python_version >= '3.12'", "python_version > '3.11'")
text_edit("use_platform_system", r"sys_platform == 'win32'", "platform_system == 'Windows'")
text_edit("use_sys_platform", r"platform_system == 'Linux'", "sys_platform == 'linux'")
text_edit("use_an_old_marker_name", r"sys_platform", "sys.platform")
text_edit("change_a_url_requirement", r"direct-1\.0", "direct-2.0")


@edit
def add_comments(workspace, dice):
    workspace.commented = True


@edit
def change_the_layout(workspace, dice):
    workspace.depth = dice.choice([2, 4])


@edit
def reorder_keys(workspace, dice):
    workspace.documents = with_keys_reversed(workspace.documents)


@edit
def reorder_requirements(workspace, dice):
    for listed in workspace.lists():
        listed.reverse()


@edit
def describe_a_project(workspace, dice):
    workspace.project(pick(dice, workspace.projects())).update(description="Now with words", keywords=["new"])


@edit
def configure_another_tool(workspace, dice):
    table(pick(dice, workspace.documents.values()), "tool", "other")["dependencies"] = ["unused"]


@edit
def add_a_requirement(workspace, dice):
    pick(dice, workspace.lists()).append("unused")


@edit
def require_what_is_locked_already(workspace, dice):
    pick(dice, workspace.lists()).append("pinned")


@edit
def remove_a_requirement(workspace, dice):
    listed, at, _ = any_library(workspace, dice)
    del listed[at]


@edit
def repeat_a_requirement(workspace, dice):
    listed, at, _ = any_library(workspace, dice)
    listed.append(listed[at])


@edit
def split_a_requirement_by_marker(workspace, dice):
    listed, at, _ = any_library(workspace, dice, lambda requirement: not requirement.marker)
    listed[at : at + 1] = [f"{listed[at]}; {marker}" for marker in dice.choice(OPPOSITES)]


@edit
def move_a_requirement(workspace, dice):
    listed, at, _ = any_library(workspace, dice)
    pick(dice, (other for other in workspace.lists() if other is not listed)).append(listed.pop(at))


@edit
def pin_the_locked_version(workspace, dice):
    listed, at, requirement = any_library(workspace, dice)
    requirement.specifier = SpecifierSet("==2.0")
    listed[at] = str(requirement)


@edit
def add_an_extra(workspace, dice):
    workspace.add(pick(dice, workspace.projects()), "extra", "added", "pinned")


@edit
def add_an_empty_extra(workspace, dice):
    workspace.add(pick(dice, workspace.projects()), "extra", "added")


@edit
def remove_an_empty_extra(workspace, dice):
    del pick(dice, (extras for extras in map(workspace.extras, workspace.projects()) if "empty" in extras))["empty"]


def rename(dice, tables, old, new):
    found = pick(dice, (entries for entries in tables if old in entries))
    found[new] = found.pop(old)


@edit
def rename_an_extra(workspace, dice):
    rename(dice, map(workspace.extras, workspace.projects()), "all", "everything")


@edit
def respell_an_extra(workspace, dice):
    rename(dice, map(workspace.extras, workspace.projects()), "Web_UI", "web.ui")


@edit
def spell_out_a_self_reference(workspace, dice):
    extras = pick(dice, (extras for extras in map(workspace.extras, workspace.projects()) if "all" in extras))
    extras["all"] = extras["fast"] + extras["Web_UI"]


@edit
def add_a_group(workspace, dice):
    workspace.add(pick(dice, workspace.documents), "group", "added", "pinned")


@edit
def add_an_empty_group(workspace, dice):
    workspace.add(pick(dice, workspace.documents), "group", "added")


def optional_groups(workspace):
    """The tables of groups of those folders that list no default groups."""
    folders = (
        folder for folder in workspace.documents if workspace.settings(folder).get("default-groups") in (None, [])
    )
    return list(map(workspace.groups, folders))


@edit
def rename_a_group(workspace, dice):
    rename(dice, optional_groups(workspace), "Unit_Tests", "checks")


@edit
def respell_a_group(workspace, dice):
    rename(dice, map(workspace.groups, workspace.documents), "Unit_Tests", "unit.tests")


@edit
def remove_a_group(workspace, dice):
    del pick(dice, (groups for groups in optional_groups(workspace) if "Unit_Tests" in groups))["Unit_Tests"]


def groups_with_an_include(workspace, dice):
    return pick(dice, (groups for groups in map(workspace.groups, workspace.documents) if "Unit_Tests" in groups))


@edit
def drop_an_included_group(workspace, dice):
    del groups_with_an_include(workspace, dice)["Unit_Tests"][0]


@edit
def spell_out_an_included_group(workspace, dice):
    groups = groups_with_an_include(workspace, dice)
    groups["Unit_Tests"][:1] = groups[groups["Unit_Tests"][0]["include-group"]]


@edit
def modernise_dev_dependencies(workspace, dice):
    folder = pick(dice, (folder for folder in workspace.documents if "dev-dependencies" in workspace.settings(folder)))
    workspace.add(folder, "group", "dev", *workspace.settings(folder).pop("dev-dependencies"))


@edit
def add_an_old_dev_dependency(workspace, dice):
    workspace.settings(pick(dice, workspace.documents)).setdefault("dev-dependencies", []).append("pinned")


@edit
def give_a_group_its_own_python(workspace, dice):
    folder = pick(dice, (folder for folder in workspace.documents if "lint" in workspace.groups(folder)))
    workspace.settings(folder)["dependency-groups"] = {"lint": {"requires-python": ">=3.11.1"}}


@edit
def change_default_groups(workspace, dice):
    settings = workspace.settings(pick(dice, workspace.documents))
    if settings.pop("default-groups", None) is None:
        settings["default-groups"] = []
