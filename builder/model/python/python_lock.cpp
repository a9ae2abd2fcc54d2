#include "builder/model/python/python_lock.hpp"

#include "layers/python/requirement.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t max_python_lock_size = 32'000'000;

// uv and pylock.toml name a file by `url`, `path`, `filename` or `name`, and Poetry by `file`.
void add_file(LockedPackage& package, const Table& entry, const fs::path& folder) {
    std::string name;
    for (const auto* key : {"name", "file", "filename", "path", "url"}) {
        if (name.empty()) name = percent_decoded(name_of(split(entry.text(key) + "?/", "?#")[0]));
    }
    if (!is_word(name, "._-+!")) return;

    LockedFile file{.pin = {name}, .url = entry.text("url")};
    if (entry.has("path")) file.path = folder / entry.text("path");
    const auto hash = entry.has("hashes") ? entry.table("hashes").text("sha256") : entry.text("hash");
    if (!hash.empty() && (!contains(hash, ":") || lower(hash).starts_with("sha256:")))
        file.pin = Pin::checked(name, hash, entry.number("size"));
    package.files.push_back(std::move(file));
}

std::set<std::string> normalised(const Strings& names) {
    std::set<std::string> all;
    for (const auto& name : names) all.insert(normalise_name(name));
    return all;
}

bool holds_at(const Table& entry, const std::string& marker, const PythonTarget& target) {
    return with_context(entry.where("name"), [&] { return marker_holds(marker, target); });
}

std::string in_subfolder(const std::string& url, const std::string& subfolder) {
    return subfolder.empty() ? url : url + "#subdirectory=" + subfolder;
}

void read_pylock_source(const Table& entry, const fs::path& folder, LockedPackage& package) {
    using Source = LockedPackage::Source;
    if (const auto directory = entry.table("directory"); directory.has("path")) {
        package.source = directory.flag("editable") ? Source::Editable : Source::Folder;
        package.location = directory.text("path");
    } else if (const auto vcs = entry.table("vcs"); entry.has("vcs")) {
        package.source = Source::Repository;
        package.location =
            in_subfolder(fmt::format("{}+{}@{}", vcs.text("type"), vcs.text("url"), vcs.text("commit-id")),
                         vcs.text("subdirectory"));
    } else if (const auto archive = entry.table("archive"); entry.has("archive")) {
        add_file(package, archive, folder);
        if (!package.files.empty() && package.files[0].pin.file.ends_with(".whl")) return;
        package.source = Source::Archive;
        package.location = archive.text(archive.has("url") ? "url" : "path");
    }
}

PythonLock read_pylock(const Table& top, const fs::path& folder, PythonTarget target, const Choices& choices) {
    PythonLock lock{.requires_python = top.text("requires-python"),
                    .extras = normalised(top.texts("extras")),
                    .groups = normalised(top.texts("dependency-groups"))};
    target.extras.assign(choices.extras.begin(), choices.extras.end());
    target.groups.assign(choices.groups.begin(), choices.groups.end());
    for (const auto& group : normalised(top.texts("default-groups"))) {
        lock.groups.insert(group);
        if (choices.with_dev || group != "dev") target.groups.push_back(group);
    }

    for (const auto& entry : top.tables("packages")) {
        if (!holds_at(entry, entry.text("marker"), target)) continue;
        read_pylock_source(entry, folder, lock.packages.emplace_back(read_locked_package(entry, folder)));
    }
    return lock;
}

void read_poetry_source(const Table& source, const fs::path& folder, bool editable, LockedPackage& package) {
    using Source = LockedPackage::Source;
    const auto type = source.text("type");
    const auto url = source.text("url");
    if (type == "directory") {
        package.source = editable ? Source::Editable : Source::Folder;
        package.location = url;
    } else if (type == "git") {
        package.source = Source::Repository;
        package.location =
            in_subfolder(fmt::format("git+{}@{}", url, source.text("resolved_reference")), source.text("subdirectory"));
    } else if ((type == "url" || type == "file") && !url.ends_with(".whl")) {
        package.source = Source::Archive;
        package.location = url;
    }
    for (auto& file : package.files) {
        if (type == "url") file.url = url;
        if (type == "file") file.path = folder / url;
    }
}

// A marker may be a table, with one marker to a group. A lock from before Poetry 2 names neither groups nor extras.
bool poetry_installs(const Table& entry, const PythonTarget& target) {
    if (!entry.has("groups")) {
        return (!entry.flag("optional") || !target.extras.empty()) &&
               holds_at(entry, entry.text(entry.has("markers") ? "markers" : "marker"), target);
    }
    const auto groups = entry.texts("groups");
    return std::any_of(groups.begin(), groups.end(), [&](const std::string& group) {
        const auto marker = entry.has_table("markers") ? entry.table("markers").text(group) : entry.text("markers");
        return contains(target.groups, normalise_name(group)) && holds_at(entry, marker, target);
    });
}

PythonLock read_poetry_lock(const Table& top, const fs::path& folder, PythonTarget target, const Choices& choices) {
    const auto entries = top.tables("package");
    PythonLock lock{.extras = normalised(top.table("extras").keys())};
    for (const auto& entry : entries) lock.groups.merge(normalised(entry.texts("groups")));

    // `poetry install` takes every group that is not optional. All but the main one are for development.
    auto installed = choices.with_dev ? lock.groups : std::set<std::string>{"main"};
    const auto declared = read_pyproject(folder).table("tool").table("poetry").table("group");
    for (const auto& group : declared.keys()) {
        if (declared.table(group).flag("optional")) installed.erase(normalise_name(group));
    }
    installed.insert(choices.groups.begin(), choices.groups.end());
    target.groups.assign(installed.begin(), installed.end());
    target.extras.assign(choices.extras.begin(), choices.extras.end());

    for (const auto& entry : entries) {
        if (!poetry_installs(entry, target)) continue;
        read_poetry_source(entry.table("source"), folder, entry.flag("develop"),
                           lock.packages.emplace_back(read_locked_package(entry, folder)));
    }
    return lock;
}

Error other_kind(const std::string& name, const std::string& step) {
    return Error("{} is not a requirements file, uv.lock, pylock.toml or poetry.lock", name).hint("{}", step).usage();
}

}  // namespace

Table read_pyproject(const fs::path& folder) {
    const auto file = folder / "pyproject.toml";
    return Table::parse(fs::proximate(file).string(), fs::exists(file) ? read_text(file, max_python_lock_size) : "");
}

LockedPackage read_locked_package(const Table& entry, const fs::path& folder) {
    LockedPackage package{.name = normalise_name(entry.text("name")), .version = entry.text("version")};
    with_context(entry.where("name"), [&] {
        if (!is_word(package.name, "-")) throw Error("'{}' is not a package's name", package.name).usage();
        for (const auto& file : entry.tables(entry.has("files") ? "files" : "wheels")) add_file(package, file, folder);
    });
    package.has_source_archive =
        entry.has("sdist") || std::any_of(package.files.begin(), package.files.end(),
                                          [](const auto& file) { return !file.pin.file.ends_with(".whl"); });
    return package;
}

std::optional<PythonLock> read_python_lock(const fs::path& file, const PythonTarget& target, const Choices& choices) {
    const auto name = file.filename().string();
    if (matches_any(lower(name), {"*.yml", "*.yaml"})) throw other_kind(name, "pass what `pip freeze` writes");
    if (!matches_any(lower(name), {"*.lock", "*.toml"})) return std::nullopt;

    const auto text = read_text(file, max_python_lock_size);
    if (trim(text).starts_with('{') && contains(text, "\"pipfile-spec\""))
        throw other_kind(name, "run `pipenv requirements --hash > requirements.txt`, and pass that");
    // Rye's and pip-tools' requirements.lock is no TOML.
    if (!contains(text, "[[") && lower(name).ends_with(".lock")) return std::nullopt;

    const auto top = Table::parse(name, text);
    const auto folder = full_path(file).parent_path();
    if (top.has("version") && top.has("package")) return read_uv_lock(top, folder, target, choices);
    if (top.table("metadata").has("lock_version"))
        throw other_kind(name, "run `pdm export -o requirements.txt`, and pass that");
    if (!top.has("lock-version") && !top.table("metadata").has("lock-version"))
        throw other_kind(name, "for a pyproject.toml, pass its lock");

    auto lock = top.has("lock-version") ? read_pylock(top, folder, target, choices)
                                        : read_poetry_lock(top, folder, target, choices);
    std::erase_if(lock.packages, [&](const LockedPackage& each) { return matches_any(each.name, choices.pruned); });
    return lock;
}

}  // namespace cudalayer
