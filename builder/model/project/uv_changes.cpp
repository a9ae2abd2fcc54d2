#include "builder/model/project/uv_changes.hpp"

#include "builder/model/python/lock_readers.hpp"

namespace cudalayer {
namespace {

Strings spellings_of(const std::string& name, const UvRequirements& requirements) {
    Strings spellings;
    for (const auto& each : requirements) {
        if (each.requirement.name == name) spellings.push_back(each.str());
    }
    return spellings;
}

}  // namespace

bool have_same_ends(const VersionRange& one, const VersionRange& other) {
    auto versions = (one & other).telling_versions();
    versions.insert(versions.end(), {Version::parse("0"), Version::parse("1000")});
    std::erase_if(versions, std::mem_fn(&Version::is_prerelease));
    std::sort(versions.begin(), versions.end());
    const auto ends_of = [&](const VersionRange& range) {
        const auto allows = [&](const Version& version) { return range.allows(version); };
        return std::pair(std::find_if(versions.begin(), versions.end(), allows),
                         std::find_if(versions.rbegin(), versions.rend(), allows));
    };
    return ends_of(one) == ends_of(other);
}

UvChanges::UvChanges(const Table& lock) : pythons_(pythons_of_lock(lock)) {}

void UvChanges::compare(const std::string& asks, const UvRequirements& declared, const UvRequirements& recorded) {
    for (const auto& name : names_that_differ(declared, recorded, pythons_)) {
        const auto now = join(spellings_of(name, declared), " and ");
        const auto then = join(spellings_of(name, recorded), " and ");
        add(fmt::format("{} {}, {}", asks, now.empty() ? "no " + name : now,
                        then.empty() ? "which the lock lacks" : "but the lock was made for " + then));
    }
}

void UvChanges::compare_groups(const std::string& owner, const std::map<std::string, UvRequirements>& declared,
                               const Table& recorded, const fs::path& folder) {
    auto names = normalised_names(recorded.keys());
    for (const auto& [name, requirements] : declared) names.insert(name);
    for (const auto& name : names) {
        compare(fmt::format("the group '{}' of {} requires", name, owner),
                declared.contains(name) ? declared.at(name) : UvRequirements(),
                recorded_requirements(recorded.tables(name), folder));
    }
}

void UvChanges::compare_names(const std::string& what, const std::set<std::string>& declared,
                              const std::set<std::string>& recorded) {
    for (const auto& name : declared) {
        if (!recorded.contains(name)) add(fmt::format("new among {}: {}", what, name));
    }
    for (const auto& name : recorded) {
        if (!declared.contains(name)) add(fmt::format("no longer among {}: {}", what, name));
    }
}

}  // namespace cudalayer
