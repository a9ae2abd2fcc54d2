#include "builder/model/python/poetry_requirements.hpp"

#include <deque>

#include "builder/model/python/lock_readers.hpp"
#include "layers/python/requirement.hpp"

namespace cudalayer {
namespace {

bool conditions_hold(const Table& details, const PythonTarget& target) {
    const auto platforms = split(details.text("platform"), "| ");
    return marker_holds_at(details, "markers", details.text("markers"), target) &&
           range_at(details, "python").allows_python(target) &&
           (platforms.empty() || contains(platforms, marker_values(target).at("sys_platform")));
}

// The packages that the chosen ones among these extras list, in lines such as "jax[cuda] (>=0.4)".
std::set<std::string> listed_by_extras(const Table& extras, const Strings& chosen) {
    std::set<std::string> names;
    for (const auto& extra : extras.keys()) {
        for (const auto& line : contains(chosen, normalise_name(extra)) ? extras.texts(extra) : Strings())
            names.insert(normalise_name(line.substr(0, line.find_first_of(" [(;@<>=!~"))));
    }
    return names;
}

// What a project or a locked package requires, with the extras of `target`.
std::vector<PoetryRequirement> required_by(const Table& owner, const PythonTarget& target) {
    auto requirements = poetry_requirements(owner.table("dependencies"), target);
    const auto listed = listed_by_extras(owner.table("extras"), target.extras);
    std::erase_if(requirements, [&](const auto& each) { return each.is_optional && !listed.contains(each.name); });
    return requirements;
}

// A lock may hold several versions of a package. Poetry resolves again among them, and takes the newest that suits all
// who ask. Here a choice that a later requirement rules out is struck off, and the walk starts over.
class PoetryWalk {
public:
    PoetryWalk(const std::vector<Table>& entries, const PythonTarget& target) : target_(target) {
        for (const auto& entry : entries) candidates_[normalise_name(entry.text("name"))].push_back(entry);
        for (auto& [name, candidates] : candidates_) {
            std::stable_sort(candidates.begin(), candidates.end(),
                             [&](const Table& a, const Table& b) { return rank(a) > rank(b); });
        }
    }

    // False where it must be run again.
    bool run(const std::vector<PoetryRequirement>& roots) {
        reached_.clear();
        lacking_.clear();
        for (std::deque queue(roots.begin(), roots.end()); !queue.empty(); queue.pop_front()) {
            const auto wanted = queue.front();
            const auto found = candidates_.find(wanted.name);
            if (found == candidates_.end()) {
                lacking_.insert(wanted.name);
                continue;
            }
            auto& candidates = found->second;
            const auto suits = [&](const Table& entry) { return is_meant(wanted, entry); };
            if (!suits(candidates[0]) && std::any_of(candidates.begin(), candidates.end(), suits)) {
                std::erase_if(candidates, std::not_fn(suits));
                if (reached_.contains(wanted.name)) return false;
            }

            const bool is_new = !reached_.contains(wanted.name);
            auto& extras = reached_[wanted.name];
            if (!is_new && std::includes(extras.begin(), extras.end(), wanted.extras.begin(), wanted.extras.end()))
                continue;
            extras.insert(wanted.extras.begin(), wanted.extras.end());
            auto target = target_;
            target.extras.assign(extras.begin(), extras.end());
            for (auto& next : required_by(candidates[0], target)) queue.push_back(std::move(next));
        }
        return true;
    }

    ReachedEntries reached() const {
        ReachedEntries found{.lacking = lacking_};
        for (const auto& [name, extras] : reached_) found.entries.push_back(candidates_.at(name)[0]);
        return found;
    }

private:
    std::pair<bool, Version> rank(const Table& entry) const {
        return {range_at(entry, "python-versions").allows_python(target_), Version::parse(entry.text("version"))};
    }

    static bool is_meant(const PoetryRequirement& wanted, const Table& entry) {
        const auto source = entry.table("source");
        const auto index = source.text("type") == "legacy" ? lower(source.text("reference")) : "pypi";
        return wanted.versions.allows(Version::parse(entry.text("version"))) &&
               (wanted.source.empty() || lower(wanted.source) == index) &&
               (wanted.url.empty() || wanted.url == source.text("url"));
    }

    const PythonTarget& target_;
    std::map<std::string, std::vector<Table>> candidates_;  // the best first
    std::map<std::string, std::set<std::string>> reached_;  // each with its extras
    std::set<std::string> lacking_;
};

}  // namespace

std::vector<PoetryRequirement> poetry_requirements(const Table& dependencies, const PythonTarget& target) {
    std::vector<PoetryRequirement> requirements;
    for (const auto& key : dependencies.keys()) {
        if (lower(key) == "python") continue;
        const auto [texts, tables] = dependencies.texts_and_tables(key);
        if (!texts.empty()) requirements.push_back({normalise_name(key), range_at(dependencies, key)});
        for (const auto& details : tables) {
            if (!conditions_hold(details, target)) continue;
            requirements.push_back({.name = normalise_name(key),
                                    .versions = range_at(details, "version"),
                                    .extras = normalised_names(details.texts("extras")),
                                    .is_optional = details.flag("optional"),
                                    .source = details.text("source"),
                                    .url = details.text("url")});
        }
    }
    return requirements;
}

std::vector<PoetryRequirement> poetry_roots(const Table& poetry, const PythonTarget& target) {
    auto roots = contains(target.groups, "main") ? required_by(poetry, target) : std::vector<PoetryRequirement>();
    const auto add = [&](const std::string& group, const Table& dependencies) {
        if (!contains(target.groups, normalise_name(group))) return;
        for (auto& requirement : poetry_requirements(dependencies, target)) roots.push_back(std::move(requirement));
    };
    add("dev", poetry.table("dev-dependencies"));
    for (const auto& group : poetry.table("group").keys())
        add(group, poetry.table("group").table(group).table("dependencies"));
    return roots;
}

ReachedEntries reached_in_poetry_lock(const std::vector<Table>& entries, const std::vector<PoetryRequirement>& roots,
                                      const PythonTarget& target) {
    PoetryWalk walk(entries, target);
    while (!walk.run(roots)) continue;
    return walk.reached();
}

}  // namespace cudalayer
