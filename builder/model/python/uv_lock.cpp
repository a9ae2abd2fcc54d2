// A uv.lock holds every platform, extra and group, so its graph is walked from the project, as `uv sync` walks it.
#include <deque>

#include "builder/model/python/python_lock.hpp"
#include "layers/python/requirement.hpp"

namespace cudalayer {
namespace {

// One version may stand twice, such as torch from PyPI for Linux and from the CPU index for macOS.
std::string source_of(const Table& entry) {
    std::string source;
    for (const auto& key : entry.table("source").keys()) source += key + "=" + entry.table("source").text(key);
    return source;
}

std::string name_in(const Table& entry) { return normalise_name(entry.text("name")); }

// uv writes URL?rev=...&subdirectory=...#COMMIT, and pip takes git+URL@COMMIT#subdirectory=...
std::string repository_for_pip(const std::string& locked) {
    const auto [address, commit] = split_once(locked, "#");
    const auto [url, query] = split_once(address, "?");
    const auto subfolder = split_once(split_once(query, "subdirectory=").second, "&").first;
    return fmt::format("git+{}@{}{}", url, commit,
                       subfolder.empty() ? "" : "#subdirectory=" + percent_decoded(subfolder));
}

LockedPackage package_of(const Table& entry, const fs::path& folder) {
    using Source = LockedPackage::Source;
    const auto source = entry.table("source");
    // The files of a flat index on this machine are named from that index's folder.
    const auto registry = source.text("registry");
    auto package = read_locked_package(entry, contains(registry, "://") ? folder : folder / registry);

    const std::map<std::string, Source> kinds = {{"editable", Source::Editable}, {"directory", Source::Folder},
                                                 {"virtual", Source::Virtual},   {"git", Source::Repository},
                                                 {"path", Source::Archive},      {"url", Source::Archive}};
    for (const auto& [key, kind] : kinds) {
        if (!source.has(key) || !package.files.empty()) continue;
        package.source = kind;
        package.location = kind == Source::Repository ? repository_for_pip(source.text(key)) : source.text(key);
    }
    for (auto& file : package.files) {
        if (source.has("path")) file.path = folder / source.text("path");
    }
    if (!entry.has("metadata")) return package;

    auto& locked_with = package.locked_with.emplace();
    for (const auto& requirement : entry.table("metadata").tables("requires-dist")) {
        locked_with.insert(name_in(requirement));
        for (const auto& extra : requirement.texts("extras"))
            locked_with.insert(fmt::format("{}[{}]", name_in(requirement), normalise_name(extra)));
    }
    return package;
}

// The project in the lock's own folder, or else every member of its workspace.
std::vector<Table> roots_of(const Table& top) {
    auto packages = top.tables("package");
    const auto is_here = [](const Table& entry) {
        return entry.table("source").text("editable") + entry.table("source").text("virtual") == ".";
    };
    const auto members = top.table("manifest").texts("members");
    const bool is_rooted = std::any_of(packages.begin(), packages.end(), is_here);
    std::erase_if(packages,
                  [&](const Table& entry) { return is_rooted ? !is_here(entry) : !contains(members, name_in(entry)); });
    return packages;
}

std::set<std::string> chosen_groups(const fs::path& folder, const std::set<std::string>& offered,
                                    const Choices& choices) {
    const auto settings = read_pyproject(folder).table("tool").table("uv");
    const auto named = settings.has("default-groups") ? settings.texts("default-groups") : Strings{"dev"};
    auto groups = named == Strings{"all"} ? offered : std::set<std::string>();
    for (const auto& group : named) groups.insert(normalise_name(group));
    if (!choices.with_dev) groups.erase("dev");
    groups.insert(choices.groups.begin(), choices.groups.end());
    return groups;
}

// How uv's markers name an extra or a group that conflicts with another.
std::string conflict_name(const std::string& kind, const std::string& package, const std::string& name) {
    return normalise_name(fmt::format("{}-{}-{}-{}", kind, package.size(), package, name));
}

void check_conflicts(const Table& top, const Strings& active) {
    for (const auto& conflict : top.lists_of_tables("conflicts")) {
        Strings chosen;
        for (const auto& item : conflict) {
            const std::string kind = item.has("extra") ? "extra" : "group";
            if (contains(active, conflict_name(kind, item.text("package"), item.text(kind))))
                chosen.push_back(fmt::format("the {} '{}'", kind, item.text(kind)));
        }
        if (chosen.size() < 2) continue;
        throw Error("{}: {} conflict", top.where("conflicts"), join(chosen, " and "))
            .hint("choose one of them, with --extra or --group")
            .usage();
    }
}

class Walk {
public:
    // The extras of `target` are the conflict names of what is known to be installed.
    Walk(const Table& top, const fs::path& folder, const PythonTarget& target, const Strings& pruned)
        : folder_(folder), target_(target), pruned_(pruned) {
        for (const auto& entry : top.tables("package")) entries_.emplace(name_in(entry), entry);
    }

    void add_root(const Table& entry, const std::set<std::string>& extras, const std::set<std::string>& groups) {
        visit(entry, {extras.begin(), extras.end()}, "");
        for (const auto& group : groups) add_edges(entry.table("dev-dependencies").tables(group), "");
    }

    void add_edges(const std::vector<Table>& edges, const std::string& from) {
        for (const auto& edge : edges) edges_.emplace_back(edge, from);
    }

    void run() {
        for (; !edges_.empty(); edges_.pop_front()) {
            const auto [edge, from] = edges_.front();
            follow(edge, from);
        }
    }

    std::vector<LockedPackage> packages;
    std::set<std::string> reached_extras;  // by their conflict names

private:
    bool holds(const Table& table, const std::string& marker) const {
        return with_context(table.where("marker"), [&] { return marker_holds(marker, target_); });
    }

    // An edge names a version and a source only where the lock has several. The groups of a workspace's own folder
    // hold requirements in place of edges, and there the package's own markers choose.
    bool leads_to(const Table& edge, const Table& entry) const {
        if (edge.has("version") && edge.text("version") != entry.text("version")) return false;
        if (edge.has("source")) return source_of(edge) == source_of(entry);
        const auto markers = entry.texts("resolution-markers");
        return edge.has("version") || markers.empty() || entries_.count(name_in(entry)) == 1 ||
               std::any_of(markers.begin(), markers.end(), [&](const auto& each) { return holds(entry, each); });
    }

    void follow(const Table& edge, const std::string& from) {
        const auto name = name_in(edge);
        if (matches_any(name, pruned_) || !holds(edge, edge.text("marker"))) return;
        if (!entries_.contains(name))
            throw Error("{}: the lock lacks {}", edge.where("name"), name).hint("`uv lock` mends it").usage();
        for (auto [at, end] = entries_.equal_range(name); at != end; ++at) {
            if (leads_to(edge, at->second))
                visit(at->second, edge.texts(edge.has("extras") ? "extras" : "extra"), from);
        }
    }

    void visit(const Table& entry, const Strings& extras, const std::string& from) {
        const auto name = name_in(entry);
        const auto id = fmt::format("{} {} {}", name, entry.text("version"), source_of(entry));
        const auto bringer = name.starts_with("nvidia-") || name == "cuda-toolkit" ? from : name;
        if (seen_.insert(id).second) {
            packages.emplace_back(package_of(entry, folder_)).brought_by = from;
            add_edges(entry.tables("dependencies"), bringer);
        }
        for (const auto& extra : extras) {
            if (!seen_.insert(fmt::format("{} {}", id, extra)).second) continue;
            reached_extras.insert(conflict_name("extra", name, extra));
            add_edges(entry.table("optional-dependencies").tables(extra), bringer);
        }
    }

    const fs::path& folder_;
    const PythonTarget& target_;
    const Strings& pruned_;
    std::multimap<std::string, Table> entries_;
    std::deque<std::pair<Table, std::string>> edges_;  // each with the package that brings what it leads to
    std::set<std::string> seen_;
};

void add_offers(const Table& root, PythonLock& lock) {
    const auto metadata = root.table("metadata");
    for (const auto& extras : {root.table("optional-dependencies").keys(), metadata.texts("provides-extras")})
        lock.extras.insert(extras.begin(), extras.end());
    for (const auto& groups : {root.table("dev-dependencies").keys(), metadata.table("requires-dev").keys()})
        lock.groups.insert(groups.begin(), groups.end());
}

}  // namespace

PythonLock read_uv_lock(const Table& top, const fs::path& folder, const PythonTarget& target, const Choices& choices) {
    if (top.number("version") != 1)
        throw Error("{}: this kind of uv.lock is not known", top.where("version")).hint("upgrade cudalayer").usage();
    const auto roots = roots_of(top);
    const auto shared_groups = top.table("manifest").table("dependency-groups");

    PythonLock lock{.requires_python = top.text("requires-python")};
    for (const auto& group : shared_groups.keys()) lock.groups.insert(group);
    for (const auto& root : roots) add_offers(root, lock);
    const auto groups = chosen_groups(folder, lock.groups, choices);

    std::set<std::string> active;
    for (const auto& root : roots) {
        active.insert(conflict_name("project", name_in(root), ""));
        for (const auto& extra : choices.extras) active.insert(conflict_name("extra", name_in(root), extra));
        for (const auto& group : groups) active.insert(conflict_name("group", name_in(root), group));
    }

    // One extra may switch on another, which markers anywhere may name. So the walk repeats until it finds no more.
    for (auto judged = target; judged.extras.size() != active.size() || lock.packages.empty();) {
        judged.extras.assign(active.begin(), active.end());
        check_conflicts(top, judged.extras);

        Walk walk(top, folder, judged, choices.pruned);
        for (const auto& root : roots) walk.add_root(root, choices.extras, groups);
        for (const auto& group : groups) walk.add_edges(shared_groups.tables(group), "");
        walk.run();
        active.merge(walk.reached_extras);
        lock.packages = std::move(walk.packages);
        if (lock.packages.empty()) break;
    }
    return lock;
}

}  // namespace cudalayer
