#pragma once

#include "builder/model/project/uv_requirements.hpp"

namespace cudalayer {

// uv heeds only the two ends of a range of Pythons.
bool have_same_ends(const VersionRange& one, const VersionRange& other);

// Gathers, in words, how a workspace differs from what its uv.lock records.
class UvChanges {
public:
    explicit UvChanges(const Table& lock);

    void add(std::string line) { lines_.push_back(std::move(line)); }
    // A line for each package that the two lists disagree on. `asks` is such as "my-app requires".
    void compare(const std::string& asks, const UvRequirements& declared, const UvRequirements& recorded);
    void compare_groups(const std::string& owner, const std::map<std::string, UvRequirements>& declared,
                        const Table& recorded, const fs::path& folder);
    // `what` is such as "the members of the workspace".
    void compare_names(const std::string& what, const std::set<std::string>& declared,
                       const std::set<std::string>& recorded);

    const VersionRange& pythons() const { return pythons_; }
    const Strings& lines() const { return lines_; }

private:
    VersionRange pythons_;
    Strings lines_;
};

}  // namespace cudalayer
