#pragma once

#include "builder/model/python/python_lock.hpp"

namespace cudalayer {

// A requirement as Poetry writes it, in a pyproject.toml or a lock.
struct PoetryRequirement {
    std::string name;
    VersionRange versions;
    std::set<std::string> extras;
    bool is_optional = false;  // it counts only where an extra that lists it is chosen
    std::string source;        // the name of an index
    std::string url;
};

// Those in a table of dependencies whose conditions hold. The extras of `target` are those of the table's owner.
std::vector<PoetryRequirement> poetry_requirements(const Table& dependencies, const PythonTarget& target);

// What [tool.poetry] requires for the groups and the extras of `target`.
std::vector<PoetryRequirement> poetry_roots(const Table& poetry, const PythonTarget& target);

struct ReachedEntries {
    std::vector<Table> entries;
    std::set<std::string> lacking;  // required, and not among the lock's
};

// Of the entries of a lock from before Poetry 2, which says nothing of groups, those that the roots lead to.
ReachedEntries reached_in_poetry_lock(const std::vector<Table>& entries, const std::vector<PoetryRequirement>& roots,
                                      const PythonTarget& target);

}  // namespace cudalayer
