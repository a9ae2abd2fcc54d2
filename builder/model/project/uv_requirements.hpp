#pragma once

#include "builder/model/project/workspace.hpp"
#include "layers/python/requirement.hpp"

// A uv.lock records the requirements that it was made from, each with its source worked in. These give a
// pyproject.toml's in the same form.
namespace cudalayer {

struct UvRequirement {
    Requirement requirement;  // its marker is among those below
    Strings all_of;           // markers
    Strings none_of;
    // An index, a URL or a path, in one spelling and with no login. Nothing where only uv could tell.
    std::optional<std::string> source = "";
    // What [tool.uv.sources] says of a folder.
    std::optional<bool> is_editable;
    std::optional<bool> is_package;

    bool holds_on(const MarkerValues& machine) const;
    std::string str() const;
};
using UvRequirements = std::vector<UvRequirement>;

// Paths start at the lock's folder.
UvRequirements recorded_requirements(const std::vector<Table>& entries, const fs::path& folder);

class DeclaredRequirements {
public:
    // Both must outlive this.
    DeclaredRequirements(const Pyproject& project, const Workspace& workspace)
        : project_(project), workspace_(workspace) {}

    // Its dependencies, and those of its extras with their markers.
    UvRequirements of_package() const;
    // With what each includes.
    std::map<std::string, UvRequirements> of_groups() const;
    // Such as overrides.
    UvRequirements of_lines(const Strings& lines) const;

private:
    // Where a line stands.
    struct Scope {
        std::string kind;  // "extra", "group" or empty
        std::string name;
        Strings markers;
    };

    void add(const std::string& line, const Scope& scope, UvRequirements& all) const;
    void add_group(const std::string& group, Scope scope, Strings includers, UvRequirements& all) const;
    std::optional<std::string> source_named_by(const Table& source, const fs::path& folder,
                                               const std::string& package) const;

    const Pyproject& project_;
    const Workspace& workspace_;
};

// An index or a folder of wheels as a source spells it.
std::string index_location(const std::string& url, const fs::path& folder);

// With the project's references to its own extras replaced by what those hold, as some build backends give them.
UvRequirements with_own_extras_expanded(const Pyproject& project, const UvRequirements& requirements);

// The names of the packages of which the two lists ask something else, for any extra and on any machine with one of
// these Pythons.
std::set<std::string> names_that_differ(const UvRequirements& declared, const UvRequirements& recorded,
                                        const VersionRange& pythons);

}  // namespace cudalayer
