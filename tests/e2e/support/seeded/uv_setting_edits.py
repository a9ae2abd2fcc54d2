"""Edits of a workspace's members, overrides, environments, conflicts and Pythons."""

import json
import re

from .common import DoesNotApply, Edits, pick
from .uv_workspaces import CORE, EVERY_PLATFORM, ROOT, new_project

EDITS = Edits()
edit = EDITS.add


def list_members(workspace):
    workspace.settings()["workspace"]["members"] = [folder for folder in workspace.members() if folder != ROOT]


@edit
def add_a_member(workspace, dice):
    workspace.documents["packages/newcomer"] = new_project("newcomer")
    if workspace.settings()["workspace"]["members"] != ["packages/*"]:
        list_members(workspace)


@edit
def add_a_project_that_is_excluded(workspace, dice):
    workspace.documents["packages/newcomer"] = new_project("newcomer")
    workspace.settings()["workspace"].setdefault("exclude", []).append("packages/new*")


def unneeded_member(workspace, dice):
    """One whose name no other project mentions."""

    def is_mentioned(folder):
        others = [document for other, document in workspace.documents.items() if other != folder]
        return re.search(rf'"{workspace.name(folder)}["\[;]', json.dumps(others))

    return pick(dice, (f for f in workspace.members() if f not in (ROOT, CORE) and not is_mentioned(f)))


@edit
def remove_a_member(workspace, dice):
    del workspace.documents[unneeded_member(workspace, dice)]
    list_members(workspace)


@edit
def exclude_a_member(workspace, dice):
    workspace.settings()["workspace"].setdefault("exclude", []).append(unneeded_member(workspace, dice))


@edit
def move_a_member(workspace, dice):
    folder = pick(dice, (folder for folder in workspace.members() if folder not in (ROOT, CORE)))
    workspace.documents["packages/moved"] = workspace.documents.pop(folder)
    list_members(workspace)


@edit
def respell_the_members(workspace, dice):
    workspace.settings()["workspace"]["members"] = dice.choice([["./packages/*"], ["packages/[a-z]*", CORE]])


def rule_edits(key, bound):
    """Registers the edits of one list under [tool.uv]."""

    def rules(workspace):
        if key not in workspace.settings():
            raise DoesNotApply
        return workspace.settings()[key]

    def add_a_locked_package_to(workspace, dice):
        workspace.settings().setdefault(key, []).append(f"forked{bound}")

    def add_an_absent_package_to(workspace, dice):
        workspace.settings().setdefault(key, []).append(f"absent{bound}")

    def remove_the_first_of(workspace, dice):
        del rules(workspace)[0]

    def remove_an_absent_package_from(workspace, dice):
        del rules(workspace)[-1]

    def reorder(workspace, dice):
        rules(workspace).reverse()

    def respell(workspace, dice):
        rules(workspace)[:] = map(respell_requirement, rules(workspace))

    additions = [add_a_locked_package_to, add_an_absent_package_to]
    for change in [*additions, remove_the_first_of, remove_an_absent_package_from, reorder, respell]:
        EDITS[f"{change.__name__}_{key.replace('-', '_')}"] = change


def respell_requirement(text):
    return re.sub(r"^[\w-]+", lambda name: name[0].upper().replace("-", "_"), text).replace("1.0", "1.0.0")


rule_edits("override-dependencies", "==1.0")
rule_edits("constraint-dependencies", "<9")
rule_edits("exclude-dependencies", "")
rule_edits("build-constraint-dependencies", "<9")


@edit
def constrain_in_a_member(workspace, dice):
    workspace.settings(CORE)[dice.choice(["constraint-dependencies", "override-dependencies"])] = ["pinned<9"]


def environments(workspace):
    if "environments" not in workspace.settings():
        raise DoesNotApply
    return workspace.settings()["environments"]


@edit
def change_the_environments(workspace, dice):
    if workspace.settings().pop("environments", None) is None:
        workspace.settings()["environments"] = EVERY_PLATFORM[:1]


@edit
def add_an_environment(workspace, dice):
    environments(workspace).append("sys_platform == 'freebsd'")


@edit
def reorder_the_environments(workspace, dice):
    environments(workspace).reverse()


@edit
def respell_an_environment(workspace, dice):
    environments(workspace)[0] = dice.choice(['"linux"==sys_platform', "platform_system == 'Linux'"])


@edit
def require_an_environment(workspace, dice):
    workspace.settings()["required-environments"] = EVERY_PLATFORM[:1]


def conflicts(workspace, dice, least=1):
    lists = (workspace.settings(folder).get("conflicts", []) for folder in workspace.documents)
    return pick(dice, (listed for listed in lists if len(listed) >= least))


@edit
def add_a_conflict(workspace, dice):
    folder = pick(dice, (folder for folder in workspace.members() if "lint" in workspace.groups(folder)))
    workspace.settings(folder).setdefault("conflicts", []).append([{"extra": "fast"}, {"group": "lint"}])


@edit
def remove_a_conflict(workspace, dice):
    conflicts(workspace, dice).pop()


@edit
def reorder_the_conflicts(workspace, dice):
    conflicts(workspace, dice, 2).reverse()


@edit
def reorder_the_sides_of_a_conflict(workspace, dice):
    dice.choice(conflicts(workspace, dice)).reverse()


@edit
def respell_a_conflict(workspace, dice):
    for side in dice.choice(conflicts(workspace, dice)):
        side.update({key: name.upper() for key, name in side.items()})


@edit
def name_the_package_in_a_conflict(workspace, dice):
    folder = pick(dice, (folder for folder in workspace.members() if "conflicts" in workspace.settings(folder)))
    for side in dice.choice(workspace.settings(folder)["conflicts"]):
        side.setdefault("package", workspace.name(folder))


def python_edit(name, specifier, everywhere):
    """Registers an edit of requires-python, in one member or in all."""

    def change(workspace, dice):
        for folder in workspace.projects() if everywhere else [pick(dice, workspace.members())]:
            workspace.project(folder)["requires-python"] = specifier

    EDITS[name] = change


python_edit("raise_one_members_python", ">=3.11.1", everywhere=False)
python_edit("cap_one_members_python", ">=3.11,<3.14", everywhere=False)
python_edit("lower_one_members_python", ">=3.10", everywhere=False)
python_edit("lower_every_members_python", ">=3.10", everywhere=True)
python_edit("pad_every_members_python", ">= 3.11.0", everywhere=True)
python_edit("add_an_implied_bound_to_python", ">=3.9,>=3.11", everywhere=True)
