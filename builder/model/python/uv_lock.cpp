// A uv.lock holds every platform, member, extra and group. This chooses among them as `uv sync` does.
#include "builder/model/python/lock_readers.hpp"
#include "builder/model/python/uv_walk.hpp"
#include "layers/python/requirement.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

// uv writes URL?rev=...&subdirectory=...#COMMIT, and pip takes git+URL@COMMIT#subdirectory=...
std::string repository_for_pip(const std::string& locked) {
    const auto [address, commit] = split_once(locked, "#");
    const auto [url, query] = split_once(address, "?");
    const auto subfolder = split_once(split_once(query, "subdirectory=").second, "&").first;
    return in_subfolder(fmt::format("git+{}@{}", url, commit), percent_decoded(subfolder));
}

LockedPackage package_of(const Table& entry, const fs::path& folder) {
    using Source = LockedPackage::Source;
    const auto source = entry.table("source");
    // The files of a flat index on this machine are named from that index's folder.
    const auto registry = source.text("registry");
    const auto flat_index = path_in_file_url(registry).value_or(contains(registry, "://") ? "" : registry);
    auto package = read_locked_package(entry, folder / flat_index, registry);

    static const std::map<std::string, Source> kinds = {{"editable", Source::Editable}, {"directory", Source::Folder},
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
    return package;
}

std::set<std::string> extras_of(const Table& entry) {
    auto extras = normalised_names(entry.table("optional-dependencies").keys());
    extras.merge(normalised_names(entry.table("metadata").texts("provides-extras")));
    return extras;
}

std::set<std::string> groups_of(const Table& entry) {
    auto groups = normalised_names(entry.table("dev-dependencies").keys());
    groups.merge(normalised_names(entry.table("metadata").table("requires-dev").keys()));
    return groups;
}

class UvSelection {
public:
    UvSelection(const Table& top, const fs::path& folder, const PythonTarget& target, const Choices& choices)
        : top_(top), folder_(folder), target_(target), choices_(choices) {
        for (const auto& entry : top.tables("package")) entries_.emplace(name_in(entry), entry);
        for (const auto& items : top.lists_of_tables("conflicts")) {
            auto& conflict = conflicts_.emplace_back();
            for (const auto& item : items) conflict.push_back(ConflictItem::read(item));
        }
        find_members();
        choose_roots();
        choose_groups();
    }

    PythonLock run() {
        check_chosen_conflicts();
        auto target = target_;
        target.extras = chosen_items();
        std::set<std::string> undecided;
        for (const auto& conflict : conflicts_) {
            for (const auto& item : conflict) {
                if (!contains(target.extras, item.marker_name())) undecided.insert(item.marker_name());
            }
        }
        // A dependency may switch on an extra that markers anywhere name. Then the walk starts over.
        while (true) {
            auto walk = start({entries_, &target, choices_.pruned, undecided});
            const auto switched_on = walk.run();
            if (switched_on.empty()) {
                refuse_conflicts([&](const ConflictItem& item) {
                    return item.kind == "extra" && contains(target.extras, item.marker_name());
                });
                for (const auto& [entry, brought_by] : walk.reached())
                    lock_.packages.emplace_back(package_of(entry, folder_)).brought_by = brought_by;
                return lock_;
            }
            for (const auto& item : switched_on) {
                undecided.erase(item);
                target.extras.push_back(item);
            }
        }
    }

private:
    // A member with the groups that are installed of it.
    struct GroupOwner {
        Table entry;
        std::set<std::string> groups;
    };

    fs::path folder_of(const Table& entry) const { return full_path(folder_ / folder_in(entry).value_or("")); }
    fs::path project() const { return choices_.project.empty() ? folder_ : choices_.project; }
    Table shared_groups() const { return top_.table("manifest").table("dependency-groups"); }

    void find_members() {
        const auto listed = normalised_names(top_.table("manifest").texts("members"));
        for (const auto& [name, entry] : entries_) {
            if (folder_in(entry) && (listed.contains(name) || folder_of(entry) == folder_))
                members_.emplace(name, entry);
        }
    }

    // Null where no member lies there.
    const Table* member_in(const fs::path& folder) const {
        for (const auto& [name, entry] : members_) {
            if (folder_of(entry) == folder) return &entry;
        }
        return nullptr;
    }

    // Those of --package, or else the project, or else all of a workspace that has no project of its own.
    void choose_roots() {
        Strings names;
        for (const auto& [name, entry] : members_) names.push_back(name);
        Strings unknown;
        for (const auto& name : choices_.packages) {
            members_.contains(name) ? roots_.push_back(members_.at(name)) : unknown.push_back(name);
        }
        if (!unknown.empty()) {
            throw Error("--package: the workspace has no member '{}'", join(unknown, "' or '"))
                .hint("{}", suggest(unknown[0], names))
                .usage();
        }
        if (const auto* own = member_in(project()); own != nullptr && roots_.empty()) roots_.push_back(*own);
        has_one_root_ = roots_.size() == 1;
        for (const auto& name : roots_.empty() ? names : Strings()) roots_.push_back(members_.at(name));
        for (const auto& root : roots_) lock_.extras.merge(extras_of(root));
    }

    std::set<std::string> default_groups() const {
        const auto folder = has_one_root_ ? folder_of(roots_[0]) : project();
        const auto* member = member_in(folder);
        // Only a recent uv records them, for a lock that travels alone.
        const auto recorded = member != nullptr ? *member : top_.table("manifest");
        const auto settings =
            fs::exists(folder / "pyproject.toml") ? read_pyproject(folder).table("tool").table("uv") : recorded;
        auto groups = default_groups_in(settings);
        if (groups.contains("all") && settings.json().at("default-groups").is_string()) groups = lock_.groups;
        if (!choices_.with_dev) groups.erase("dev");
        return groups;
    }

    // One member also gets those groups of the workspace's root that the user names, unless it has them itself.
    void choose_groups() {
        const auto* top_member = member_in(folder_);
        const bool inherits = has_one_root_ && top_member != nullptr && folder_of(roots_[0]) != folder_;
        lock_.groups = normalised_names(shared_groups().keys());
        for (const auto& root : roots_) lock_.groups.merge(groups_of(root));
        if (inherits) lock_.groups.merge(groups_of(*top_member));

        groups_ = choices_.groups_beside(default_groups());
        for (const auto& root : roots_) owners_.push_back({root, groups_});
        groups_of_workspace_ = has_one_root_ ? choices_.groups_beside({}) : groups_;
        if (has_one_root_) {
            for (const auto& own : groups_of(roots_[0])) groups_of_workspace_.erase(own);
        }
        if (inherits) owners_.push_back({*top_member, groups_of_workspace_});

        for (const auto& [entry, groups] : owners_) {
            for (const auto& group : groups)
                lock_.pythons = lock_.pythons & range_at(entry.table("group-requires-python"), group);
        }
        for (const auto& group : groups_of_workspace_)
            lock_.pythons = lock_.pythons & range_at(top_.table("manifest").table("group-requires-python"), group);
    }

    std::set<std::string> chosen_extras(const Table& root) const {
        return choices_.all_extras ? extras_of(root) : choices_.extras;
    }

    // By their marker names.
    Strings chosen_items() const {
        Strings items;
        for (const auto& root : roots_) {
            items.push_back(ConflictItem{name_in(root)}.marker_name());
            for (const auto& extra : chosen_extras(root))
                items.push_back(ConflictItem{name_in(root), "extra", extra}.marker_name());
        }
        for (const auto& [entry, groups] : owners_) {
            for (const auto& group : groups)
                items.push_back(ConflictItem{name_in(entry), "group", group}.marker_name());
        }
        return items;
    }

    UvWalk start(UvWalk::Rules rules) const {
        UvWalk walk(std::move(rules));
        for (const auto& [entry, groups] : owners_) {
            for (const auto& group : groups) walk.add_edges(entry.table("dev-dependencies").tables(group));
        }
        for (const auto& group : groups_of_workspace_) walk.add_edges(shared_groups().tables(group));
        for (const auto& root : roots_) walk.add_root(root, chosen_extras(root));
        return walk;
    }

    // As in uv, an option counts here for every member that the roots need on any platform.
    void check_chosen_conflicts() const {
        if (conflicts_.empty()) return;
        auto walk = start({entries_, nullptr});
        walk.run();
        std::set<std::string> needed;
        for (const auto& reached : walk.reached()) needed.insert(name_in(reached.entry));
        refuse_conflicts([&](const ConflictItem& item) {
            if (!needed.contains(item.package)) return false;
            if (item.kind == "extra") return choices_.all_extras || choices_.extras.contains(item.name);
            return item.kind == "project" || groups_.contains(item.name);
        });
    }

    void refuse_conflicts(const std::function<bool(const ConflictItem&)>& is_installed) const {
        Strings lines;
        std::set<ConflictItem> culprits;
        for (const auto& conflict : conflicts_) {
            std::vector<ConflictItem> installed;
            std::copy_if(conflict.begin(), conflict.end(), std::back_inserter(installed), is_installed);
            if (installed.size() < 2) continue;
            Strings names;
            for (const auto& item : installed)
                names.push_back(item.str() + (members_.size() > 1 && !item.name.empty() ? " of " + item.package : ""));
            lines.push_back(join(names, " and ") + " conflict");
            culprits.insert(installed.begin(), installed.end());
        }
        if (lines.empty()) return;
        throw Error("{}: these cannot be installed together", top_.where("conflicts"))
            .listing(lines)
            .hint("{}", way_out(culprits))
            .usage();
    }

    std::string way_out(const std::set<ConflictItem>& culprits) const {
        std::set<std::string> options;
        for (const auto& item : culprits) {
            if (item.kind == "project") return "choose among the workspace's members with --package";
            if (item.kind == "extra" && choices_.all_extras)
                return "name extras with --extra, in place of --all-extras";
            if (item.kind == "group" && !choices_.groups.contains(item.name)) options.insert("--no-group " + item.name);
        }
        if (options.empty()) return "choose one of them, with --extra or --group";
        return fmt::format("`{}` leaves out what is installed by default", join(options, " "));
    }

    const Table& top_;
    const fs::path& folder_;
    const PythonTarget& target_;
    const Choices& choices_;
    PythonLock lock_{.pythons = pythons_of_lock(top_), .kind = PythonLock::Kind::Uv};
    UvEntries entries_;
    std::vector<std::vector<ConflictItem>> conflicts_;
    std::map<std::string, Table> members_;
    std::vector<Table> roots_;
    bool has_one_root_ = false;  // false for all of a workspace, even one of a single member
    std::set<std::string> groups_;
    std::set<std::string> groups_of_workspace_;
    std::vector<GroupOwner> owners_;
};

}  // namespace

void check_uv_lock_version(const Table& top) {
    if (top.number("version") != 1)
        throw Error("{}: this kind of uv.lock is not known", top.where("version")).hint("upgrade cudalayer").usage();
}

PythonLock read_uv_lock(const Table& top, const fs::path& folder, const PythonTarget& target, const Choices& choices) {
    check_uv_lock_version(top);
    check_environments(top, "supported-markers", target,
                       "add this platform to `environments` under [tool.uv], and run `uv lock`");
    return UvSelection(top, folder, target, choices).run();
}

}  // namespace cudalayer
