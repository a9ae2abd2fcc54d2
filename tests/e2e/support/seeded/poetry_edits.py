"""Edits of a Poetry project. Poetry alone judges which are harmless."""

from .common import LIBRARIES, DoesNotApply, Edits, pick, table, with_keys_reversed

EDITS = Edits()
edit = EDITS.add


def entry_tables(project):
    """Poetry's own tables of dependencies that are not empty."""
    settings = project.settings()
    tables = [settings.get("dependencies"), settings.get("dev-dependencies")]
    return list(filter(None, tables + [group.get("dependencies") for group in settings["group"].values()]))


def standard_lists(project):
    if not project.is_standard():
        raise DoesNotApply
    metadata, groups = project.metadata(), project.document.get("dependency-groups", {})
    return [metadata["dependencies"], *metadata["optional-dependencies"].values(), *groups.values()]


def change_a_library(project, dice, change_text, change_entry):
    """Changes a requirement in a standard list, or else a name and its entry in one of Poetry's tables."""
    if project.is_standard():
        lists = standard_lists(project)
        listed, at = pick(dice, ((one, at) for one in lists for at, text in enumerate(one) if "lib-" in text))
        listed[at : at + 1] = change_text(listed[at])
    else:
        tables = entry_tables(project)
        entries, name = pick(dice, ((one, name) for one in tables for name in one if name in LIBRARIES))
        entry = entries.pop(name)
        entries.update(change_entry(name, entry if isinstance(entry, dict) else {"version": entry}))


def extras(project):
    return project.metadata()["optional-dependencies" if project.is_standard() else "extras"]


@edit
def add_a_dependency(project, dice):
    if project.is_standard():
        project.metadata()["dependencies"].append("unused")
    else:
        project.settings("dependencies")["unused"] = "*"


@edit
def add_comments(project, dice):
    project.commented = True


@edit
def reorder_keys(project, dice):
    project.document = with_keys_reversed(project.document)


@edit
def add_to_a_group(project, dice):
    if "dependency-groups" in project.document:
        project.document["dependency-groups"]["docs"].append("unused")
    else:
        project.settings("group", "docs", "dependencies")["unused"] = "*"


@edit
def raise_the_version(project, dice):
    project.metadata()["version"] = "1.1"


@edit
def change_the_layout(project, dice):
    project.depth = dice.choice([2, 3, 6])


@edit
def move_a_source(project, dice):
    dice.choice(project.settings()["source"])["url"] = project.urls["mirror"]


@edit
def change_the_python(project, dice):
    if project.is_standard():
        project.metadata()["requires-python"] = ">=3.11,<3.13"
    else:
        project.settings("dependencies")["python"] = ">=3.11,<3.13"


@edit
def describe_the_project(project, dice):
    project.metadata().update(description="Now with wörds", keywords=["new"])


@edit
def configure_another_tool(project, dice):
    table(project.document, "tool", "other")["dependencies"] = ["unused"]


@edit
def add_to_an_extra(project, dice):
    extras(project)["fast"].append("pinned")


@edit
def respell_a_name(project, dice):
    change_a_library(
        project, dice, lambda text: [text.replace("lib-", "Lib_")], lambda name, entry: {name.upper(): entry}
    )


@edit
def rename_the_project(project, dice):
    if project.is_standard():
        project.metadata()["name"] = "my_app"
    else:
        project.metadata()["name"] = "another"


@edit
def add_a_script(project, dice):
    project.metadata()["scripts"] = {"serve": "my_app:main"}


@edit
def remove_a_dependency(project, dice):
    change_a_library(project, dice, lambda text: [], lambda name, entry: {})


@edit
def change_a_marker(project, dice):
    marker = "os_name == 'posix'"
    change_a_library(
        project,
        dice,
        lambda text: [f"{text.partition(';')[0]}; {marker}"],
        lambda name, entry: {name: entry | {"markers": marker}},
    )


@edit
def add_a_space(project, dice):
    change_a_library(
        project,
        dice,
        lambda text: [text + " "],
        lambda name, entry: {name: entry | {"version": entry["version"] + " "}},
    )


@edit
def name_a_build_backend(project, dice):
    project.document["build-system"] = {"requires": ["poetry-core"], "build-backend": "poetry.core.masonry.api"}


@edit
def switch_the_package_mode(project, dice):
    project.settings()["package-mode"] = not project.settings().get("package-mode", True)


@edit
def reorder_an_extra(project, dice):
    extras(project)["fast"].reverse()


@edit
def reorder_standard_requirements(project, dice):
    dice.choice(standard_lists(project)).reverse()


@edit
def reorder_multiple_constraints(project, dice):
    project.settings("dependencies")["spark"].reverse()


@edit
def add_an_empty_extra(project, dice):
    extras(project)["added"] = []


@edit
def add_an_empty_group(project, dice):
    project.settings("group", "added", "dependencies")


@edit
def make_a_group_mandatory(project, dice):
    project.settings("group", "docs")["optional"] = False


@edit
def add_an_empty_table_of_dev_dependencies(project, dice):
    project.settings("dev-dependencies")


@edit
def add_an_empty_table_of_standard_groups(project, dice):
    table(project.document, "dependency-groups")


@edit
def add_a_standard_group(project, dice):
    table(project.document, "dependency-groups")["added"] = ["unused"]


@edit
def reorder_the_sources(project, dice):
    project.settings()["source"].reverse()


@edit
def add_a_source(project, dice):
    project.settings()["source"].append({"name": "mirror", "url": project.urls["mirror"], "priority": "explicit"})


@edit
def take_a_package_from_another_source(project, dice):
    project.settings("dependencies", "private")["source"] = "main"
