#include "builder/model/python/lock_readers.hpp"
#include "layers/python/requirement.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t max_python_lock_size = 32'000'000;

Error other_kind(const std::string& name, const std::string& step) {
    return Error("{} is not a requirements file, uv.lock, pylock.toml or poetry.lock", name).hint("{}", step).usage();
}

}  // namespace

std::set<std::string> Choices::groups_beside(std::set<std::string> defaults) const {
    defaults.insert(groups.begin(), groups.end());
    for (const auto& group : no_groups) defaults.erase(group);
    return defaults;
}

Table read_pyproject(const fs::path& folder) {
    const auto file = folder / "pyproject.toml";
    return Table::parse(fs::proximate(file).string(), fs::exists(file) ? read_text(file, max_python_lock_size) : "");
}

std::optional<fs::path> path_in_file_url(const std::string& url) {
    if (!lower(url.substr(0, 5)).starts_with("file:")) return std::nullopt;
    auto path = percent_decoded(url.substr(5, url.find_first_of("#?") - 5));
    for (const std::string_view host : {"//localhost", "//"}) {
        if (path.starts_with(host)) path.erase(0, host.size());
    }
    return path.starts_with('/') && is_windows_path(path.substr(1)) ? path.substr(1) : path;
}

// uv and pylock.toml name a file by `url`, `path`, `filename` or `name`, and Poetry by `file`.
void add_locked_file(LockedPackage& package, const Table& entry, const fs::path& folder, const std::string& index) {
    std::string name;
    for (const auto* key : {"name", "file", "filename", "path", "url"}) {
        if (name.empty()) name = percent_decoded(name_of(split(entry.text(key) + "?/", "?#")[0]));
    }
    if (!is_word(name, "._-+!")) return;

    LockedFile file{.pin = {name, {}, entry.number("size")}, .url = entry.text("url")};
    if (index.starts_with("http")) file.index = index;
    if (entry.has("path")) file.path = folder / entry.text("path");
    if (const auto path = path_in_file_url(file.url)) {
        file.path = folder / *path;
        file.url.clear();
    }
    const auto hash = entry.has("hashes") ? entry.table("hashes").text("sha256") : entry.text("hash");
    if (!hash.empty() && (!contains(hash, ":") || lower(hash).starts_with("sha256:")))
        file.pin = Pin::checked(name, hash, file.pin.size);
    package.has_source_archive = package.has_source_archive || !name.ends_with(".whl");
    package.files.push_back(std::move(file));
}

LockedPackage read_locked_package(const Table& entry, const fs::path& folder, const std::string& index) {
    LockedPackage package{.name = normalise_name(entry.text("name")),
                          .version = entry.text("version"),
                          .has_source_archive = entry.has("sdist")};
    with_context(entry.where("name"), [&] {
        if (!is_word(package.name, "-")) throw Error("'{}' is not a package's name", package.name).usage();
        for (const auto& file : entry.tables(entry.has("files") ? "files" : "wheels"))
            add_locked_file(package, file, folder, index);
    });
    return package;
}

std::set<std::string> normalised_names(const Strings& names) {
    std::set<std::string> all;
    for (const auto& name : names) all.insert(normalise_name(name));
    return all;
}

bool marker_holds_at(const Table& table, const std::string& key, const std::string& marker,
                     const PythonTarget& target) {
    return marker.empty() || with_context(table.where(key), [&] { return marker_holds(marker, target); });
}

VersionRange range_at(const Table& table, const std::string& key) {
    const auto text = table.text(key);
    return with_context(table.where(key), [&] { return VersionRange::parse(text); });
}

void check_environments(const Table& top, const std::string& key, const PythonTarget& target, const std::string& hint) {
    const auto markers = top.texts(key);
    const auto holds = [&](const std::string& marker) { return marker_holds_at(top, key, marker, target); };
    if (markers.empty() || std::any_of(markers.begin(), markers.end(), holds)) return;
    throw Error("{}: the lock is not for Python {} on {}, but only for", top.where(key), target.version(),
                target.platform.str())
        .listing(markers)
        .hint("{}", hint)
        .usage();
}

std::string in_subfolder(const std::string& url, const std::string& subfolder) {
    return subfolder.empty() ? url : url + "#subdirectory=" + subfolder;
}

std::optional<Table> parse_python_lock(const fs::path& file) {
    const auto name = file.filename().string();
    if (matches_any(lower(name), {"*.yml", "*.yaml"})) throw other_kind(name, "pass what `pip freeze` writes");
    if (!matches_any(lower(name), {"*.lock", "*.toml"})) return std::nullopt;

    const auto text = read_text(file, max_python_lock_size);
    if (trim(text).starts_with('{') && contains(text, "\"pipfile-spec\""))
        throw other_kind(name, "run `pipenv requirements --hash > requirements.txt`, and pass that");
    // Rye's and pip-tools' requirements.lock is no TOML. A lock of Poetry's may have no package.
    if (!contains(text, "[[") && !contains(text, "[metadata]") && lower(name).ends_with(".lock")) return std::nullopt;

    auto top = Table::parse(name, text);
    if (kind_of_lock(top) != PythonLock::Kind::Requirements) return top;
    if (top.table("metadata").has("lock_version"))
        throw other_kind(name, "run `pdm export -o requirements.txt`, and pass that");
    throw other_kind(name, "for a pyproject.toml, pass its lock");
}

PythonLock::Kind kind_of_lock(const Table& top) {
    if (top.has("version") && top.has("package")) return PythonLock::Kind::Uv;
    if (top.has("lock-version")) return PythonLock::Kind::Pylock;
    return top.table("metadata").has("lock-version") ? PythonLock::Kind::Poetry : PythonLock::Kind::Requirements;
}

VersionRange pythons_of_lock(const Table& top) {
    return range_at(top, "requires-python") & range_at(top.table("metadata"), "python-versions");
}

PythonLock select_from_lock(const Table& top, const fs::path& folder, const PythonTarget& target,
                            const Choices& choices) {
    const auto kind = kind_of_lock(top);
    if (kind == PythonLock::Kind::Uv) return read_uv_lock(top, folder, target, choices);
    auto lock = kind == PythonLock::Kind::Pylock ? read_pylock(top, folder, target, choices)
                                                 : read_poetry_lock(top, folder, target, choices);
    std::erase_if(lock.packages, [&](const LockedPackage& each) { return matches_any(each.name, choices.pruned); });
    return lock;
}

std::optional<PythonLock> read_python_lock(const fs::path& file, const PythonTarget& target, const Choices& choices) {
    const auto top = parse_python_lock(file);
    if (!top) return std::nullopt;
    return select_from_lock(*top, full_path(file).parent_path(), target, choices);
}

}  // namespace cudalayer
