#include <deque>

#include "model/spec/python_files.hpp"
#include "model/spec/toml.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t max_file_size = 32'000'000;

std::string name_in(const Table& package) { return normalise_name(package.text("name")); }

// uv and pylock.toml name a file by `url`, `path` or `name`, and Poetry by `file`.
void add_demand(std::vector<Demand>& demands, const Table& package, const std::string& asker) {
    if (!name_in(package).starts_with("nvidia-")) return;
    Demand demand{.asker = asker, .from_file = true};
    with_context(package.where("name"), [&] {
        demand.requirement = Requirement::parse(name_in(package) + "==" + package.text("version"));
        for (const auto& entry : package.tables(package.has("files") ? "files" : "wheels")) {
            std::string file;
            for (const auto* key : {"name", "file", "filename", "path", "url"}) {
                if (file.empty())
                    file = percent_decoded(fs::path(split(entry.text(key) + "?/", "?#")[0]).filename().string());
            }
            const auto hash = entry.has("hashes") ? entry.table("hashes").text("sha256") : entry.text("hash");
            if (!hash.empty() && (!contains(hash, ":") || lower(hash).starts_with("sha256:"))) {
                demand.files.push_back(Pin::checked(file, hash, entry.number("size")));
            }
        }
    });
    demands.push_back(demand);
}

// One version may stand twice, such as torch from PyPI for Linux and from the CPU index for macOS.
std::string source_of(const Table& entry) {
    std::string source;
    for (const auto& key : entry.table("source").keys()) source += key + "=" + entry.table("source").text(key);
    return source;
}

// The project in the lock's own folder, or else every member of its workspace.
std::vector<Table> uv_roots(std::vector<Table> packages) {
    const auto folder = [](const Table& package) {
        return package.table("source").text("editable") + package.table("source").text("virtual");
    };
    const bool rooted =
        std::any_of(packages.begin(), packages.end(), [&](const Table& each) { return folder(each) == "."; });
    std::erase_if(packages, [&](const Table& each) { return rooted ? folder(each) != "." : folder(each).empty(); });
    return packages;
}

// A uv.lock holds every platform and extra, so its graph is walked as `uv sync` would from the project.
std::vector<Demand> read_uv_lock(const Table& top, const std::string& asker, const PythonTarget& target) {
    const auto packages = top.tables("package");
    std::deque<Table> edges;
    const auto follow = [&](const std::vector<Table>& more) { edges.insert(edges.end(), more.begin(), more.end()); };
    std::multimap<std::string, Table> by_name;
    for (const auto& package : packages) by_name.emplace(name_in(package), package);
    for (const auto& package : uv_roots(packages)) {
        follow(package.tables("dependencies"));
        follow(package.table("dev-dependencies").tables("dev"));
    }
    std::vector<Demand> demands;
    std::set<std::string> seen;
    for (; !edges.empty(); edges.pop_front()) {
        const auto edge = edges.front();
        if (!with_context(edge.where("marker"), [&] { return marker_holds(edge.text("marker"), target); })) continue;
        for (auto [at, end] = by_name.equal_range(name_in(edge)); at != end; ++at) {
            const auto& package = at->second;
            if (edge.has("version") && edge.text("version") != package.text("version")) continue;
            if (edge.has("source") && source_of(edge) != source_of(package)) continue;
            const auto id = fmt::format("{} {} {}", at->first, package.text("version"), source_of(package));
            if (seen.insert(id).second) {
                add_demand(demands, package, asker);
                follow(package.tables("dependencies"));
            }
            for (const auto& extra : edge.texts("extra")) {
                if (seen.insert(fmt::format("{} {}", id, extra)).second)
                    follow(package.table("optional-dependencies").tables(extra));
            }
        }
    }
    return demands;
}

// Poetry's marker may be a table, with one marker to a group.
bool applies(const Table& package, const PythonTarget& target) {
    Strings markers;
    if (package.has_table("markers")) {
        for (const auto& group : package.texts("groups")) markers.push_back(package.table("markers").text(group));
    } else {
        markers.push_back(package.text(package.has("markers") ? "markers" : "marker"));
    }
    return with_context(package.where("name"), [&] {
        return std::any_of(markers.begin(), markers.end(),
                           [&](const auto& marker) { return marker_holds(marker, target); });
    });
}

}  // namespace

PythonFile read_python_file(const fs::path& file, const PythonTarget& target) {
    const auto name = file.filename().string();
    if (name.ends_with(".whl")) return {{wheel_demand(file, name)}};
    if (matches_any(lower(name), {"*.yml", "*.yaml"}))
        throw Error("{} is not a requirements file or a Python lock", name)
            .hint("pass what `pip freeze` writes")
            .usage();
    if (!matches_any(lower(name), {"*.lock", "*.toml"})) return read_requirements(file, target);
    const auto text = read_text(file, max_file_size);
    // Rye's and pip-tools' requirements.lock is no TOML.
    if (!contains(text, "[[") && lower(name).ends_with(".lock")) return read_requirements(file, target);
    const auto top = Table::parse(name, text);
    if (top.has("version") && top.has("package")) return {read_uv_lock(top, name, target)};
    if (!top.has("lock-version") && !top.table("metadata").has("lock-version")) {
        throw Error("{} is not a uv.lock, pylock.toml or poetry.lock", name)
            .hint("for a pyproject.toml, pass its lock")
            .usage();
    }
    auto with_groups = target;
    for (const auto& group : top.texts("default-groups")) with_groups.groups.push_back(normalise_name(group));
    std::vector<Demand> demands;
    for (const auto& package : top.tables(top.has("lock-version") ? "packages" : "package")) {
        if (applies(package, with_groups)) add_demand(demands, package, name);
    }
    return {demands};
}

}  // namespace cudalayer
