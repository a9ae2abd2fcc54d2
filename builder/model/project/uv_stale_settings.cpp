// Holds the [tool.uv] of a workspace against the head of its uv.lock.
#include "builder/model/project/staleness.hpp"
#include "builder/model/project/uv_changes.hpp"
#include "builder/model/python/lock_readers.hpp"
#include "builder/model/python/named_indexes.hpp"
#include "builder/model/python/uv_walk.hpp"
#include "layers/util/secrets.hpp"

namespace cudalayer {
namespace {

using Conflict = std::set<ConflictItem>;

std::set<Conflict> conflicts_in(const Table& table, const std::string& own_package) {
    std::set<Conflict> conflicts;
    for (const auto& items : table.lists_of_tables("conflicts")) {
        Conflict conflict;
        for (const auto& item : items) conflict.insert(ConflictItem::read(item, own_package));
        conflicts.insert(conflict);
    }
    return conflicts;
}

// Overrides or exclusions, by the package that they are confined to. The empty name has the others.
std::map<std::string, Table::Mixed> by_scope(const Table& table, const std::string& key) {
    auto [texts, tables] = table.texts_and_tables(key);
    std::map<std::string, Table::Mixed> scopes = {{"", {.texts = texts}}};
    for (const auto& entry : tables) {
        const auto package = entry.table("package");
        auto& scope = scopes[std::string(trim(name_in(package) + " " + package.text("version")))];
        const auto more =
            entry.has("package") ? entry.texts_and_tables("dependencies") : Table::Mixed{.tables = {entry}};
        scope.texts.insert(scope.texts.end(), more.texts.begin(), more.texts.end());
        scope.tables.insert(scope.tables.end(), more.tables.begin(), more.tables.end());
    }
    return scopes;
}

UvRequirements plain_requirements(const Strings& lines) {
    UvRequirements all;
    for (const auto& line : lines) {
        const auto requirement = Requirement::parse(line);
        all.push_back({.requirement = requirement, .all_of = {requirement.marker}});
    }
    return all;
}

class SettingsCheck {
public:
    SettingsCheck(const Table& lock, const Workspace& workspace)
        : lock_(lock), workspace_(workspace), folder_(workspace.root().folder()), changes_(lock) {
        for (const auto& entry : lock.tables("package")) locked_.insert(name_in(entry));
    }

    Strings run() {
        compare_pythons();
        compare_environments("environments", "supported-markers");
        compare_environments("required-environments", "required-markers");
        compare_conflicts();
        compare_constraints();
        changes_.compare("the build constraints have", declared("build-constraint-dependencies"),
                         recorded("build-constraints"));
        compare_scoped("override-dependencies", "overrides");
        compare_scoped("exclude-dependencies", "excludes");
        compare_stated_metadata();
        compare_options();
        compare_indexes();
        return changes_.lines();
    }

private:
    Table settings() const { return workspace_.root().tool("uv"); }
    UvRequirements with_sources(const Strings& lines) const {
        return DeclaredRequirements(workspace_.root(), workspace_).of_lines(lines);
    }
    UvRequirements declared(const std::string& key) const { return with_sources(settings().texts(key)); }
    UvRequirements recorded(const std::string& key) const {
        return recorded_requirements(lock_.table("manifest").tables(key), folder_);
    }

    void compare_pythons() {
        const auto now = workspace_.pythons();
        // Where no project states it, uv takes that of the Python that it runs with.
        if (now.str().empty() || have_same_ends(now, changes_.pythons())) return;
        changes_.add(
            fmt::format("requires-python is {}, but the lock was made for {}", now.str(), changes_.pythons().str()));
    }

    void compare_environments(const std::string& key, const std::string& recorded_key) {
        const auto as_requirements = [](const Strings& markers) {
            UvRequirements all;
            for (const auto& marker : markers)
                all.push_back({.requirement = {.name = std::to_string(all.size())}, .all_of = {marker}});
            return all;
        };
        const auto now = settings().texts(key);
        // uv leaves out a marker that holds for every Python of the lock.
        auto then = lock_.texts(recorded_key);
        if (then.empty() && now.size() == 1) then = {""};
        if (!names_that_differ(as_requirements(now), as_requirements(then), changes_.pythons()).empty())
            changes_.add(fmt::format("'{}' has changed", key));
    }

    // uv adds a conflict for each group that includes a conflicting one.
    bool follows_from(const Conflict& recorded, const Conflict& declared) const {
        const auto is_declared = [&](const ConflictItem& item) {
            if (item.kind != "group") return declared.contains(item);
            const auto within = workspace_.root().groups_within(item.name);
            return std::any_of(declared.begin(), declared.end(), [&](const ConflictItem& other) {
                return other.kind == "group" && within.contains(other.name);
            });
        };
        return recorded.size() <= declared.size() && std::all_of(recorded.begin(), recorded.end(), is_declared);
    }

    void compare_conflicts() {
        auto declared = conflicts_in(settings(), workspace_.root().name());
        for (const auto& [name, member] : workspace_.members()) declared.merge(conflicts_in(member.tool("uv"), name));
        const auto recorded = conflicts_in(lock_, "");
        const auto in_words = [](const Conflict& conflict) {
            Strings items;
            for (const auto& item : conflict) items.push_back(item.str());
            return join(items, " and ");
        };
        for (const auto& conflict : declared) {
            if (!recorded.contains(conflict)) changes_.add(in_words(conflict) + " now conflict");
        }
        for (const auto& conflict : recorded) {
            const auto leads_to_it = [&](const Conflict& other) { return follows_from(conflict, other); };
            if (std::none_of(declared.begin(), declared.end(), leads_to_it))
                changes_.add(in_words(conflict) + " no longer conflict");
        }
    }

    // A new rule for a package that the lock does not hold changes nothing.
    void compare_rules(const std::string& what, UvRequirements now, const UvRequirements& then) {
        auto known = locked_;
        for (const auto& each : then) known.insert(each.requirement.name);
        std::erase_if(now, [&](const UvRequirement& each) { return !known.contains(each.requirement.name); });
        changes_.compare(what, now, then);
    }

    void compare_constraints() {
        auto now = declared("constraint-dependencies");
        auto then = recorded("constraints");
        for (auto* side : {&now, &then}) {
            std::erase_if(
                *side, [](const auto& each) { return each.requirement.specifier.str().empty() && each.source == ""; });
        }
        compare_rules("the constraints have", now, then);
    }

    void compare_scoped(const std::string& key, const std::string& recorded_key) {
        auto now = by_scope(settings(), key);
        auto then = by_scope(lock_.table("manifest"), recorded_key);
        for (const auto& [scope, rules] : then) now.try_emplace(scope);
        for (const auto& [scope, rules] : now) {
            if (!then.contains(scope) && !locked_.contains(split_once(scope, " ").first)) continue;
            const auto declared =
                recorded_key == "excludes" ? plain_requirements(rules.texts) : with_sources(rules.texts);
            auto recorded = recorded_requirements(then[scope].tables, folder_);
            for (auto& name : plain_requirements(then[scope].texts)) recorded.push_back(std::move(name));

            const auto what = fmt::format("the {}{} have", recorded_key, scope.empty() ? "" : " for " + scope);
            // One that is confined to a package may also add a dependency to it.
            !scope.empty() && recorded_key == "overrides" ? changes_.compare(what, declared, recorded)
                                                          : compare_rules(what, declared, recorded);
        }
    }

    void compare_stated_metadata() {
        const auto by_release = [](const Table& table) {
            std::map<std::string, UvRequirements> releases;
            for (const auto& entry : table.tables("dependency-metadata")) {
                const auto version = Version::try_parse(entry.text("version"));
                releases[name_in(entry) + (version ? " " + version->str() : "")] =
                    plain_requirements(entry.texts("requires-dist"));
            }
            return releases;
        };
        auto then = by_release(lock_.table("manifest"));
        for (const auto& [release, requirements] : by_release(settings())) {
            if (const auto recorded = then.extract(release)) {
                changes_.compare("the dependency-metadata of " + release + " has", requirements, recorded.mapped());
            } else if (locked_.contains(split_once(release, " ").first)) {
                changes_.add("the dependency-metadata of " + release + " is new");
            }
        }
        for (const auto& [release, requirements] : then)
            changes_.add("the dependency-metadata of " + release + " is gone");
    }

    // These may also come from the machine that locked, so only what the project states is held against the lock.
    void compare_options() {
        struct Option {
            const char* key;
            const char* recorded_key;
            const char* usual;
        };
        const auto stated = uv_settings_in(folder_);
        const auto options = lock_.table("options");
        for (const auto& [key, recorded_key, usual] : {Option{"resolution", "resolution-mode", "highest"},
                                                       {"fork-strategy", "fork-strategy", "requires-python"}}) {
            const auto then = options.has(recorded_key) ? options.text(recorded_key) : usual;
            if (stated.has(key) && stated.text(key) != then)
                changes_.add(fmt::format("'{}' is {}, but the lock was made for {}", key, stated.text(key), then));
        }
    }

    // The lock's indexes that no setting names. uv asks the default one too, which the machine that locked may have had
    // from a variable. So one of them passes, unless the project names a default or an index that the lock never uses.
    void compare_indexes() {
        const auto own = indexes_in(uv_settings_in(folder_));
        if (own.empty()) return;
        std::set<std::string> used;
        for (const auto& entry : lock_.tables("package")) {
            if (entry.table("source").has("registry"))
                used.insert(index_location(entry.table("source").text("registry"), folder_));
        }

        auto unknown = used;
        bool names_default = false;
        bool has_idle_index = false;
        for (const auto& index : own) {
            const auto location = index_location(index.url, folder_);
            unknown.erase(location);
            names_default = names_default || index.is_default;
            has_idle_index = has_idle_index || (!index.is_explicit && !used.contains(location));
        }
        for (const auto& [name, member] : workspace_.members()) {
            for (const auto& index : indexes_in(member.tool("uv")))
                unknown.erase(index_location(index.url, member.folder()));
        }
        const auto unnamed = unknown.size();
        for (const auto& index : indexes_of_this_user()) unknown.erase(index_location(index.url, folder_));
        if (!names_default) std::erase_if(unknown, is_public_index);
        if (unnamed == 1 && !names_default && !has_idle_index) return;
        for (const auto& index : unknown)
            changes_.add(fmt::format("the lock has packages from {}, which no setting names", without_logins(index)));
    }

    const Table& lock_;
    const Workspace& workspace_;
    fs::path folder_;
    UvChanges changes_;
    std::set<std::string> locked_;
};

}  // namespace

Strings changes_in_uv_settings(const Table& lock, const Workspace& workspace) {
    return SettingsCheck(lock, workspace).run();
}

}  // namespace cudalayer
