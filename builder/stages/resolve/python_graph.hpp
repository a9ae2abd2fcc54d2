#pragma once

#include "builder/stages/resolve/consumer_needs.hpp"

namespace cudalayer {

// True for NVIDIA's wheels and their meta-package.
bool is_cuda(const std::string& project);
bool brings_cuda(const std::vector<Requirement>& requirements);
std::vector<Requirement> requirements_of(const Link& link, const std::string& metadata);

// Takes the newest version of each project that its askers allow, as pip and uv would. It is no resolver: it steps back
// only from the conflicts that decide the CUDA wheels, and lists the others.
class PythonGraph {
public:
    struct Rules {
        PythonTarget target;
        const Toolkit* preferred = nullptr;
        Strings skipped;  // globs
        bool allows_prereleases = false;
    };

    struct Project {
        ComponentNeed need;
        Strings parents;  // for each dependency; empty for the user's own
        std::optional<Link> link;
        std::vector<Requirement> requirements;
        std::set<std::string> extras;  // those that were followed, with "" for the project itself
        Strings offered_extras;
        std::size_t wanted_by = 0;  // the first dependency that is no mere constraint
        bool is_in_conflict = false;

        bool is_wanted() const { return !need.reason.empty(); }
        const Dependency& first() const { return need.dependencies.at(wanted_by); }
        bool is_direct() const { return parents.at(wanted_by).empty(); }
    };

    PythonGraph(const ResolveInputs& inputs, Rules rules, const std::vector<Dependency>& roots);

    const std::map<std::string, Project>& projects() const { return projects_; }
    // The projects that were asked for and skipped.
    const std::set<std::string>& skipped() const { return skipped_; }
    // The projects through which a CUDA wheel is reached.
    std::set<std::string> leading_to_cuda() const;
    WheelQuery query(const std::string& name) const;

private:
    using Level = std::vector<std::pair<std::string, Dependency>>;  // each with the project that asks

    bool walk(const std::vector<Dependency>& roots);
    std::set<std::string> add_demands(const Level& level);
    std::optional<Link> best(const WheelQuery& query);
    std::optional<Link> find(const std::string& name);
    void choose(const std::string& name);
    bool exists(const std::string& name, const ComponentNeed& need);
    bool agrees(const std::string& name);
    void leave_conflict(const std::string& name);
    bool step_back(const std::string& name, int depth);
    void follow(const std::string& name, Level& next);

    const ResolveInputs& inputs_;
    Rules rules_;
    std::map<std::string, Project> projects_;
    std::set<std::string> skipped_;
    std::multimap<std::string, Specifier> learned_;
    std::map<std::string, std::vector<Version>> rejected_;
    std::string first_conflict_;
};

}  // namespace cudalayer
