#include "builder/model/project/staleness.hpp"

#include "builder/model/python/lock_readers.hpp"
#include "builder/model/python/poetry_requirements.hpp"
#include "builder/model/python/uv_walk.hpp"
#include "layers/python/requirement.hpp"

namespace cudalayer {
namespace {

class UnmetRequirements {
public:
    UnmetRequirements(const PythonLock& lock, const Pyproject& root, const PythonTarget& target)
        : overridden_(root.overridden()), target_(target) {
        for (const auto& package : lock.packages) packages_.emplace(package.name, &package);
    }

    Strings of(const Pyproject& project, const std::set<std::string>& extras) const {
        Strings lines;
        for (const auto& line : project.dependencies(extras)) {
            const auto wanted = with_context(project.name_of_file(), [&] { return Requirement::parse(line); });
            if (marker_holds(wanted.marker, target_))
                add(project, wanted.name, VersionRange::parse(wanted.specifier.str()), lines);
        }
        auto target = target_;
        target.groups = {"main"};
        target.extras.assign(extras.begin(), extras.end());
        // Beside a list in [project], Poetry's table only adds details.
        if (project.project().has("dependencies")) return lines;
        for (const auto& wanted : poetry_roots(project.tool("poetry"), target))
            add(project, wanted.name, wanted.versions, lines);
        return lines;
    }

private:
    void add(const Pyproject& project, const std::string& name, const VersionRange& versions, Strings& lines) const {
        if (overridden_.contains(name) || name == project.name()) return;
        const auto asks = fmt::format("{} requires {}{}", project.name().empty() ? "the project" : project.name(), name,
                                      versions.str());
        if (!packages_.contains(name)) return lines.push_back(asks + ", which the lock lacks");
        const auto& found = *packages_.at(name);
        const auto version = Version::try_parse(found.version);
        if (version && found.source == LockedPackage::Source::Files && !versions.allows(*version))
            lines.push_back(fmt::format("{}, and the lock has {}", asks, found.version));
    }

    std::set<std::string> overridden_;
    const PythonTarget& target_;
    std::map<std::string, const LockedPackage*> packages_;
};

std::string remedy_for(const fs::path& file, const std::optional<Table>& top) {
    const auto folder = fs::proximate(file.parent_path()).generic_string();
    const auto there = folder == "." ? "" : " --directory " + shell_word(folder);
    const auto kind = top ? kind_of_lock(*top) : PythonLock::Kind::Requirements;
    if (kind == PythonLock::Kind::Uv) return fmt::format("`uv lock{}` mends it", there);
    if (kind == PythonLock::Kind::Poetry) {
        // Without that option, Poetry 1 also upgrades every package. Poetry 2 does not have it.
        const bool is_old = Version::try_parse(top->table("metadata").text("lock-version")) < Version::parse("2.1");
        return is_old ? fmt::format("`poetry lock --no-update{0}` mends it, or with Poetry 2 `poetry lock{0}`", there)
                      : fmt::format("`poetry lock{}` mends it", there);
    }
    if (!fs::exists(file.parent_path() / "uv.lock"))
        return "pin them in it, or write it again with the tool that made it";
    return fmt::format("`uv export{} --no-dev -o {}` mends it", there, shell_word(file.filename().string()));
}

void refuse_changes(const fs::path& file, const std::optional<Table>& top, const Strings& changes) {
    if (changes.empty()) return;
    throw Error("{} is out of date", file.filename().string())
        .listing(changes)
        .hint("{}", remedy_for(file, top))
        .usage();
}

// Under another name, it may have been made with other settings than those beside it.
bool is_workspaces_lock(const fs::path& file, const Table& top) {
    return file.filename() == "uv.lock" && kind_of_lock(top) == PythonLock::Kind::Uv && records_its_inputs(top) &&
           fs::exists(file.parent_path() / "pyproject.toml");
}

bool has_all_folders(const fs::path& folder, const Table& top) {
    const auto entries = top.tables("package");
    return std::all_of(entries.begin(), entries.end(),
                       [&](const Table& entry) { return fs::exists(folder / folder_in(entry).value_or("")); });
}

std::optional<bool> matches_its_hash(const fs::path& file, const Table& top) {
    if (file.filename() != "poetry.lock") return std::nullopt;
    const Pyproject project(file.parent_path());
    return project.exists() ? matches_poetry_hash(file, top, project) : std::nullopt;
}

}  // namespace

void check_recorded_inputs(const fs::path& file, const Table& top, bool has_project) {
    if (matches_its_hash(file, top) == false)
        refuse_changes(file, top, {"its content-hash is not that of pyproject.toml"});
    if (!is_workspaces_lock(file, top) || (!has_project && !has_all_folders(file.parent_path(), top))) return;
    check_uv_lock_version(top);
    const Workspace workspace(file.parent_path());
    auto changes = changes_in_uv_projects(top, workspace);
    for (auto& line : changes_in_uv_settings(top, workspace)) changes.push_back(std::move(line));
    refuse_changes(file, top, changes);
}

void check_requirements_are_met(const fs::path& file, const std::optional<Table>& top, const PythonLock& lock,
                                const Choices& choices, const PythonTarget& target) {
    const auto folder = file.parent_path();
    const auto& chosen_of = choices.project.empty() ? folder : choices.project;
    const bool is_root_checked = top && matches_its_hash(file, *top).has_value();
    const UnmetRequirements unmet(lock, Pyproject(folder), target);
    Strings changes;
    for (const auto& package : lock.packages) {
        if (!package.is_folder() || package.location.empty()) continue;
        const auto own = full_path(folder / package.location);
        if (own == folder && is_root_checked) continue;
        const auto& chosen = choices.all_extras ? lock.extras : choices.extras;
        auto extras = package.extras;
        if (own == chosen_of && choices.packages.empty()) extras.insert(chosen.begin(), chosen.end());
        for (auto& line : unmet.of(Pyproject(own), extras)) changes.push_back(std::move(line));
    }
    refuse_changes(file, top, changes);
}

}  // namespace cudalayer
