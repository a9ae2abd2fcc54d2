// Holds each member and path dependency against its entry in a uv.lock.
#include "builder/model/project/staleness.hpp"
#include "builder/model/project/uv_changes.hpp"
#include "builder/model/python/lock_readers.hpp"
#include "builder/model/python/uv_walk.hpp"

namespace cudalayer {
namespace {

// From these revisions of the format on, a lock lists all extras and groups, and takes a dependency with no
// [build-system] for a package.
constexpr std::uint64_t revision_with_all_names = 1;
constexpr std::uint64_t revision_with_implied_packages = 3;
// And from this one on, it has the settings of groups.
constexpr std::uint64_t revision_with_group_settings = 5;

// With those of its extras and groups.
std::set<std::string> dependencies_in(const Table& entry) {
    std::set<std::string> names;
    for (const auto& edge : entry.tables("dependencies")) names.insert(name_in(edge));
    for (const auto& lists : {entry.table("optional-dependencies"), entry.table("dev-dependencies")}) {
        for (const auto& key : lists.keys()) {
            for (const auto& edge : lists.tables(key)) names.insert(name_in(edge));
        }
    }
    return names;
}

class ProjectCheck {
public:
    ProjectCheck(const Table& lock, const Workspace& workspace)
        : lock_(lock), workspace_(workspace), folder_(workspace.root().folder()), changes_(lock) {}

    Strings run() {
        std::vector<std::pair<Table, Pyproject>> projects;
        for (const auto& entry : lock_.tables("package")) {
            const auto location = folder_in(entry);
            const auto version = Version::try_parse(entry.text("version"));
            if (version && !location) versions_[name_in(entry)].push_back(*version);
            if (!location) continue;
            // What only a build backend could say, as of a setup.py, is not checked.
            if (const Pyproject project(full_path(folder_ / *location)); project.has_project())
                projects.emplace_back(entry, project);
        }
        compare_members(projects);
        for (const auto& [entry, project] : projects) compare_project(entry, project);
        if (!workspace_.root().has_project()) compare_shared_groups();
        for (const auto& [entry, project] : projects) compare_kind(entry, project);
        // A changed requirement explains an unmet one.
        return changes_.lines().empty() ? unmet_ : changes_.lines();
    }

private:
    bool is_member(const Pyproject& project) const {
        const auto member = workspace_.members().find(project.name());
        return member != workspace_.members().end() && member->second.folder() == project.folder();
    }

    void compare_members(const std::vector<std::pair<Table, Pyproject>>& projects) {
        auto recorded = normalised_names(lock_.table("manifest").texts("members"));
        std::set<std::string> in_place;
        for (const auto& [entry, project] : projects) {
            if (project.folder() == folder_) recorded.insert(name_in(entry));
            if (is_member(project)) in_place.insert(project.name());
        }
        std::set<std::string> declared;
        for (const auto& [name, member] : workspace_.members()) {
            declared.insert(name);
            if (recorded.contains(name) && !in_place.contains(name))
                changes_.add(name + " has moved to another folder");
        }
        changes_.compare_names("the projects of the workspace", declared, recorded);
    }

    void compare_version(const Table& entry, const Pyproject& project) {
        const auto now = project.project().text("version");
        const auto then = entry.text("version");
        // uv used to record a dynamic version too.
        if (now.empty() && !lock_.has("revision")) return;
        if (Version::try_parse(now) == Version::try_parse(then)) return;
        changes_.add(fmt::format("the version of {} is {}, but the lock was made for {}", project.name(),
                                 now.empty() ? "dynamic" : now, then.empty() ? "a dynamic one" : then));
    }

    void compare_group_settings(const std::string& owner, const Pyproject& project, const Table& recorded) {
        if (lock_.number("revision") < revision_with_group_settings) return;
        changes_.compare_names("the default groups of " + owner, default_groups_in(project.tool("uv")),
                               default_groups_in(recorded));
        const auto settings = project.tool("uv").table("dependency-groups");
        for (const auto& group : normalised_names(project.groups().keys())) {
            const auto included = project.groups_within(group);
            VersionRange now;
            for (const auto& key : settings.keys()) {
                if (included.contains(normalise_name(key)))
                    now = now & range_at(settings.table(key), "requires-python");
            }
            if (!have_same_ends(now, range_at(recorded.table("group-requires-python"), group)))
                changes_.add(fmt::format("the group '{}' of {} has another requires-python", group, owner));
        }
    }

    // After a bad merge, a lock may record the new requirement and still hold the old version.
    void compare_locked_versions(const Table& entry, const UvRequirements& requirements,
                                 const std::map<std::string, UvRequirements>& groups) {
        std::map<std::string, std::vector<Specifier>> allowed;
        for (const auto& each : requirements) allowed[each.requirement.name].push_back(each.requirement.specifier);
        for (const auto& [group, more] : groups) {
            for (const auto& each : more) allowed[each.requirement.name].push_back(each.requirement.specifier);
        }
        for (const auto& name : workspace_.root().overridden()) allowed.erase(name);
        const auto needed = dependencies_in(entry);
        for (const auto& [name, specifiers] : allowed) {
            // What no machine needs is not locked for it.
            if (!needed.contains(name)) continue;
            const auto is_allowed = [&, &specifiers = specifiers](const Version& version) {
                return std::ranges::any_of(specifiers, [&](const Specifier& each) { return each.allows(version); });
            };
            if (const auto& versions = versions_[name]; !versions.empty() && std::ranges::none_of(versions, is_allowed))
                unmet_.push_back(fmt::format("{} requires {}{}, and the lock has {}", name_in(entry), name,
                                             specifiers[0].str(), versions[0].str()));
        }
    }

    void compare_project(const Table& entry, const Pyproject& project) {
        const auto name = project.name();
        if (name != name_in(entry) && !is_member(project))
            changes_.add(fmt::format("{} is now named {}", name_in(entry), name));
        compare_version(entry, project);
        if (is_member(project)) compare_group_settings(name, project, entry);

        const auto own = is_member(project) ? workspace_ : Workspace(workspace_root(project.folder()));
        const DeclaredRequirements declared(project, own);
        const auto requirements = declared.of_package();
        const auto groups = declared.of_groups();
        note_folders(requirements);
        for (const auto& [group, its_requirements] : groups) note_folders(its_requirements);

        const auto metadata = entry.table("metadata");
        // uv can be told to leave the metadata out.
        if (!entry.has("metadata") && entry.has("dependencies")) return;
        const bool has_all_names = lock_.number("revision") >= revision_with_all_names;
        if (project.states_requirements()) {
            const auto recorded = recorded_requirements(metadata.tables("requires-dist"), folder_);
            const bool is_as_built =
                !entry.has("version") &&
                names_that_differ(with_own_extras_expanded(project, requirements), recorded, changes_.pythons())
                    .empty();
            if (!is_as_built) changes_.compare(name + " requires", requirements, recorded);
            if (has_all_names) {
                changes_.compare_names("the extras of " + name,
                                       normalised_names(project.project().table("optional-dependencies").keys()),
                                       normalised_names(metadata.texts("provides-extras")));
            }
        }
        changes_.compare_groups(name, groups, metadata.table("requires-dev"), folder_);
        compare_locked_versions(entry, requirements, groups);
        std::set<std::string> group_names;
        for (const auto& [group, its_requirements] : groups) group_names.insert(group);
        if (has_all_names) {
            changes_.compare_names("the groups of " + name, group_names,
                                   normalised_names(metadata.table("requires-dev").keys()));
        }
    }

    void compare_shared_groups() {
        const auto groups = DeclaredRequirements(workspace_.root(), workspace_).of_groups();
        for (const auto& [group, requirements] : groups) note_folders(requirements);
        compare_group_settings("the workspace", workspace_.root(), lock_.table("manifest"));
        // That is where uv used to keep the one such group.
        if (lock_.table("manifest").has("requirements")) return;
        changes_.compare_groups("the workspace", groups, lock_.table("manifest").table("dependency-groups"), folder_);
    }

    void note_folders(const UvRequirements& requirements) {
        for (const auto& each : requirements) {
            auto& first = required_.emplace(each.source.value_or(""), each).first->second;
            if (each.is_editable) first.is_editable = each.is_editable;
            if (each.is_package) first.is_package = each.is_package;
        }
    }

    // A source counts as a requirement even where nothing requires its package.
    bool is_named_by_a_source(const Pyproject& project) const {
        const auto names_it = [&](const auto& member) { return member.second.has_source_for(project.name()); };
        const auto& members = workspace_.members();
        return workspace_.root().has_source_for(project.name()) ||
               std::any_of(members.begin(), members.end(), names_it);
    }

    // As a lock's source names it. Empty where that cannot be told.
    std::string expected_kind(const Pyproject& project) const {
        const auto found = required_.find(project.folder().generic_string());
        const bool is_required = found != required_.end();
        if (!is_required && !is_member(project)) return "";
        const auto required = is_required ? found->second : UvRequirement();
        const auto kind = [&](bool is_package) {
            if (!is_package) return "virtual";
            return required.is_editable.value_or(is_member(project)) ? "editable" : "directory";
        };

        if (required.is_package && !is_member(project)) return kind(*required.is_package);
        if (project.tool("uv").has("package")) return kind(project.tool("uv").flag("package"));
        if (project.has_build_system()) return kind(true);
        if (is_required) return lock_.number("revision") >= revision_with_implied_packages ? kind(true) : "";
        return is_named_by_a_source(project) ? "" : kind(false);
    }

    void compare_kind(const Table& entry, const Pyproject& project) {
        const auto kind = expected_kind(project);
        if (kind.empty() || entry.table("source").has(kind)) return;
        const std::map<std::string, std::string> words = {{"virtual", "no package"},
                                                          {"editable", "an editable package"},
                                                          {"directory", "a package that is not editable"}};
        changes_.add(fmt::format("{} is now {}", project.name(), words.at(kind)));
    }

    const Table& lock_;
    const Workspace& workspace_;
    fs::path folder_;
    UvChanges changes_;
    Strings unmet_;
    std::map<std::string, std::vector<Version>> versions_;  // of each package that is no folder
    std::map<std::string, UvRequirement> required_;         // by its source
};

}  // namespace

bool records_its_inputs(const Table& uv_lock) {
    const auto entries = uv_lock.tables("package");
    return uv_lock.has("revision") ||
           std::any_of(entries.begin(), entries.end(), [](const Table& entry) { return entry.has("metadata"); });
}

Strings changes_in_uv_projects(const Table& lock, const Workspace& workspace) {
    return ProjectCheck(lock, workspace).run();
}

}  // namespace cudalayer
