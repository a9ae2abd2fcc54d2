// A poetry.lock. Since Poetry 2 each entry says when it is installed; an older lock is walked from the pyproject.toml.
#include "builder/model/python/lock_readers.hpp"
#include "builder/model/python/poetry_requirements.hpp"
#include "layers/python/requirement.hpp"

namespace cudalayer {
namespace {

LockedPackage poetry_package(const Table& top, const Table& entry, const fs::path& folder) {
    using Source = LockedPackage::Source;
    const auto source = entry.table("source");
    const auto type = source.text("type");
    const auto url = source.text("url");
    const auto index = type == "legacy" ? url : "";
    auto package = read_locked_package(entry, folder, index);
    // Before Poetry 1.3, the files stood at the lock's end.
    for (const auto& file : top.table("metadata").table("files").tables(entry.text("name")))
        add_locked_file(package, file, folder, index);

    if (type == "directory") {
        package.source = entry.flag("develop") ? Source::Editable : Source::Folder;
        package.location = url;
    } else if (type == "git") {
        package.source = Source::Repository;
        package.location =
            in_subfolder(fmt::format("git+{}@{}", url, source.text("resolved_reference")), source.text("subdirectory"));
    } else if ((type == "url" || type == "file") && !split_once(url, "#").first.ends_with(".whl")) {
        package.source = Source::Archive;
        package.location = url;
    }
    for (auto& file : package.files) {
        if (type == "url") file.url = url;
        if (type == "file") file.path = folder / url;
    }
    return package;
}

// A marker may be a table, with one marker to a group.
bool is_in_groups(const Table& entry, const PythonTarget& target) {
    const auto groups = entry.texts("groups");
    return std::any_of(groups.begin(), groups.end(), [&](const std::string& group) {
        const auto marker = entry.has_table("markers") ? entry.table("markers").text(group) : entry.text("markers");
        return contains(target.groups, normalise_name(group)) && marker_holds_at(entry, "markers", marker, target);
    });
}

// With no pyproject.toml, an older lock shows only which packages belong to extras.
std::vector<PoetryRequirement> roots_in_lock(const Table& top, const PythonTarget& target) {
    std::vector<PoetryRequirement> roots;
    for (const auto& entry : top.tables("package")) {
        const auto marker = entry.text(entry.has("markers") ? "markers" : "marker");
        if (!entry.flag("optional") && marker_holds_at(entry, "name", marker, target))
            roots.push_back({normalise_name(entry.text("name"))});
    }
    const auto extras = top.table("extras");
    for (const auto& extra : extras.keys()) {
        for (const auto& name : contains(target.extras, normalise_name(extra)) ? extras.texts(extra) : Strings())
            roots.push_back({normalise_name(name)});
    }
    return roots;
}

std::vector<Table> reached_from_pyproject(const Table& top, const Table& poetry, const PythonTarget& target) {
    auto [entries, lacking] = reached_in_poetry_lock(top.tables("package"), poetry_roots(poetry, target), target);
    // A plug-in may depend on the project itself, and before 1.2 Poetry locked none of Python's own tools.
    for (const auto& name : Strings{normalise_name(poetry.text("name")), "pip", "setuptools", "wheel"})
        lacking.erase(name);
    // For a Python that the whole lock is not for, the caller has the better message.
    if (lacking.empty() || !pythons_of_lock(top).allows_python(target)) return entries;
    throw Error("{}: the lock lacks {}", top.where("package"), join(lacking))
        .hint("`poetry lock --no-update` mends it, or with Poetry 2 `poetry lock`")
        .usage();
}

std::vector<Table> installed_entries(const Table& top, const Table& poetry, const PythonTarget& target, bool with_dev) {
    auto entries = top.tables("package");
    if (entries.empty() || entries[0].has("groups")) {
        std::erase_if(entries, [&](const Table& entry) { return !is_in_groups(entry, target); });
        return entries;
    }
    if (poetry.has("dependencies")) return reached_from_pyproject(top, poetry, target);
    if (with_dev) return reached_in_poetry_lock(entries, roots_in_lock(top, target), target).entries;
    throw Error("{}: a lock from before Poetry 2 does not say which packages are for development",
                top.table("metadata").where("lock-version"))
        .hint("keep its pyproject.toml beside it, or write it again with Poetry 2's `poetry lock`")
        .usage();
}

std::set<std::string> offered_groups(const Table& top, const Table& pyproject) {
    const auto poetry = pyproject.table("tool").table("poetry");
    auto groups = normalised_names(poetry.table("group").keys());
    groups.merge(normalised_names(pyproject.table("dependency-groups").keys()));
    groups.insert("main");
    if (poetry.has("dev-dependencies")) groups.insert("dev");
    for (const auto& entry : top.tables("package")) groups.merge(normalised_names(entry.texts("groups")));
    return groups;
}

}  // namespace

PythonLock read_poetry_lock(const Table& top, const fs::path& folder, PythonTarget target, const Choices& choices) {
    const auto metadata = top.table("metadata");
    if (const auto major = split_once(metadata.text("lock-version"), ".").first; major != "1" && major != "2") {
        throw Error("{}: lock-version {} is not known, but only 1.x and 2.x", metadata.where("lock-version"),
                    metadata.text("lock-version"))
            .hint("upgrade cudalayer")
            .usage();
    }
    const auto pyproject = read_pyproject(folder);
    const auto poetry = pyproject.table("tool").table("poetry");
    PythonLock lock{.pythons = pythons_of_lock(top),
                    .extras = normalised_names(top.table("extras").keys()),
                    .groups = offered_groups(top, pyproject),
                    .kind = PythonLock::Kind::Poetry};

    // `poetry install` takes every group that is not optional. All but the main one are for development.
    auto defaults = choices.with_dev ? lock.groups : std::set<std::string>{"main"};
    for (const auto& group : poetry.table("group").keys()) {
        if (poetry.table("group").table(group).flag("optional")) defaults.erase(normalise_name(group));
    }
    const auto groups = choices.groups_beside(defaults);
    const auto& extras = choices.all_extras ? lock.extras : choices.extras;
    target.groups.assign(groups.begin(), groups.end());
    target.extras.assign(extras.begin(), extras.end());

    for (const auto& entry : installed_entries(top, poetry, target, choices.with_dev))
        lock.packages.push_back(poetry_package(top, entry, folder));
    return lock;
}

}  // namespace cudalayer
