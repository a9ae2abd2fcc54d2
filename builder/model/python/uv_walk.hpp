#pragma once

#include <deque>

#include "builder/model/python/python_lock.hpp"

namespace cudalayer {

// One side of a conflict in a uv.lock: a member of the workspace, or one of its extras or groups.
struct ConflictItem {
    std::string package;
    std::string kind = "project";  // or "extra" or "group"
    std::string name;

    // `own_package` stands in where a pyproject.toml names none.
    static ConflictItem read(const Table& item, const std::string& own_package = "");
    // As the lock's markers name it.
    std::string marker_name() const;
    // For messages.
    std::string str() const;
    auto operator<=>(const ConflictItem&) const = default;
};

// The entries of a uv.lock by their names.
using UvEntries = std::multimap<std::string, Table>;

// One pass over the graph of a uv.lock.
class UvWalk {
public:
    struct Rules {
        const UvEntries& entries;
        // Its extras are the marker names of all that is known to be installed. Null follows every edge.
        const PythonTarget* target;
        Strings pruned;
        // The marker names of extras that are in a conflict and not known to be installed. An edge that asks for one is
        // judged as if it were, since its own marker often names it.
        std::set<std::string> undecided;
    };
    struct Reached {
        Table entry;
        std::string brought_by;
    };

    explicit UvWalk(Rules rules) : rules_(std::move(rules)) {}

    void add_root(const Table& entry, const std::set<std::string>& extras) {
        visit(entry, {extras.begin(), extras.end()}, "");
    }
    void add_edges(const std::vector<Table>& edges, const std::string& from = "");
    // Stops at the first edge that switches on undecided extras, and returns them. After a whole pass there are none.
    Strings run();

    const std::vector<Reached>& reached() const { return reached_; }

private:
    bool leads_to(const Table& edge, const Table& entry) const;
    Strings follow(const Table& edge, const std::string& from);
    void visit(const Table& entry, const Strings& extras, const std::string& from);

    Rules rules_;
    std::deque<std::pair<Table, std::string>> edges_;  // each with the package that brings what it leads to
    std::set<std::string> seen_;
    std::vector<Reached> reached_;
};

// What a [tool.uv] or an entry says. "all" stands for itself.
std::set<std::string> default_groups_in(const Table& table);
std::string name_in(const Table& entry);
// The folder of an entry that is one, from the lock's.
std::optional<std::string> folder_in(const Table& entry);

}  // namespace cudalayer
