#include "builder/stages/resolve/python_graph.hpp"

#include <ranges>

#include "layers/util/task.hpp"

namespace cudalayer {
namespace {

constexpr int max_walks = 300;
constexpr std::size_t max_projects = 2000;
constexpr std::size_t parallel_requests = 8;

}  // namespace

bool is_cuda(const std::string& project) { return project.starts_with("nvidia-") || project == meta_package; }

bool brings_cuda(const std::vector<Requirement>& requirements) {
    return std::any_of(requirements.begin(), requirements.end(), [](const auto& each) { return is_cuda(each.name); });
}

std::vector<Requirement> requirements_of(const Link& link, const std::string& metadata) {
    std::vector<Requirement> requirements;
    for (const auto& line : metadata_field(metadata, "Requires-Dist"))
        requirements.push_back(with_context(link.file, [&] { return Requirement::parse(line); }));
    return requirements;
}

PythonGraph::PythonGraph(const ResolveInputs& inputs, Rules rules, const std::vector<Dependency>& roots)
    : inputs_(inputs), rules_(std::move(rules)) {
    for (int walks = 0; walks < max_walks; ++walks) {
        if (walk(roots)) return;
    }
    throw Error("no versions were found that agree, after {} tries", max_walks)
        .hint("pin the versions, or pass a lock to --for")
        .usage();
}

WheelQuery PythonGraph::query(const std::string& name) const {
    WheelQuery query{.project = name, .target = rules_.target, .allows_prereleases = rules_.allows_prereleases};
    for (const auto& dependency : projects_.at(name).need.dependencies)
        query.specifiers.push_back(dependency.requirement.specifier);
    for (auto [at, end] = learned_.equal_range(name); at != end; ++at) query.specifiers.push_back(at->second);
    if (rejected_.contains(name)) query.rejected = rejected_.at(name);
    return query;
}

std::set<std::string> PythonGraph::leading_to_cuda() const {
    std::set<std::string> found;
    Strings queue;
    for (const auto& [name, project] : projects_) {
        if (is_cuda(name)) queue.insert(queue.end(), project.parents.begin(), project.parents.end());
    }
    for (std::size_t i = 0; i < queue.size(); ++i) {
        if (queue[i].empty() || !found.insert(queue[i]).second) continue;
        const auto& parents = projects_.at(queue[i]).parents;
        queue.insert(queue.end(), parents.begin(), parents.end());
    }
    return found;
}

// Returns the wanted projects that got a dependency.
std::set<std::string> PythonGraph::add_demands(const Level& level) {
    std::set<std::string> touched;
    for (const auto& [parent, dependency] : level) {
        const auto& name = dependency.requirement.name;
        if (matches_any(name, rules_.skipped)) {
            skipped_.insert(name);
            continue;
        }
        auto& project = projects_[name];
        project.need.dependencies.push_back(dependency);
        project.parents.push_back(parent);
        if (!project.is_wanted() && !dependency.only_constrains) {
            project.need.reason = "wanted by " + dependency.asker;
            project.wanted_by = project.parents.size() - 1;
        }
        if (project.is_wanted()) touched.insert(name);
    }
    if (projects_.size() > max_projects) throw Error("--for leads to over the limit of {} projects", max_projects);
    return touched;
}

// False where it learned something and must start again.
bool PythonGraph::walk(const std::vector<Dependency>& roots) {
    projects_.clear();
    Level level;
    for (const auto& root : roots) level.emplace_back("", root);
    while (!level.empty()) {
        const auto touched = add_demands(level);
        const Strings names(touched.begin(), touched.end());
        parallel_for(names.size(), parallel_requests, [&](std::size_t i) { choose(names[i]); });
        level.clear();
        for (const auto& name : names) {
            if (!agrees(name)) return false;
            follow(name, level);
        }
    }

    const auto leading = leading_to_cuda();
    const auto open = std::find_if(leading.begin(), leading.end(),
                                   [&](const std::string& name) { return projects_.at(name).is_in_conflict; });
    if (open != leading.end()) leave_conflict(*open);
    return open == leading.end();
}

// Our own toolkits come first, so that layers are shared.
std::optional<Link> PythonGraph::best(const WheelQuery& query) {
    if (query.project != meta_package) return inputs_.wheels.best(query);
    auto series = inputs_.catalogue.series();
    if (rules_.preferred != nullptr) series.push_back(Version::parse(rules_.preferred->name()));
    for (const auto& each : std::views::reverse(series)) {
        auto narrowed = query;
        narrowed.specifiers.push_back(Specifier::parse("==" + inputs_.catalogue.toolkit(each.str()).release.str()));
        if (auto link = inputs_.wheels.best(narrowed)) return link;
    }
    return inputs_.wheels.best(query);
}

std::optional<Link> PythonGraph::find(const std::string& name) {
    const auto& need = projects_.at(name).need;
    for (const auto& dependency : need.dependencies) {
        if (dependency.wheel.empty()) continue;
        const auto file = dependency.wheel.filename().string();
        return Link{.file = file, .name = WheelName::parse(file), .local = dependency.wheel};
    }
    auto wanted = query(name);
    auto link = best(wanted);
    if (link || exists(name, need)) return link;
    // Where the askers conflict, the choice of any one of them shows whether that matters.
    for (const auto& dependency : need.dependencies) {
        wanted.specifiers = {dependency.requirement.specifier};
        if (!link) link = best(wanted);
    }
    return link;
}

void PythonGraph::choose(const std::string& name) {
    auto& project = projects_.at(name);
    const auto& dependencies = project.need.dependencies;
    // A URL is not ours to fetch.
    const auto closed = [](const Dependency& dependency) {
        return dependency.is_locked() || dependency.requirement.by_url;
    };
    if (project.link || inputs_.catalogue.project(name) ||
        std::any_of(dependencies.begin(), dependencies.end(), closed))
        return;
    if (name.starts_with("nvidia-") && project.first().from_file) return;

    project.link = find(name);
    if (!project.link) return;
    const auto metadata = inputs_.wheels.metadata(*project.link);
    project.requirements = requirements_of(*project.link, metadata);
    for (const auto& extra : metadata_field(metadata, "Provides-Extra"))
        project.offered_extras.push_back(normalise_name(extra));
}

bool PythonGraph::exists(const std::string& name, const ComponentNeed& need) {
    // An exact pin settles it with no index.
    for (const auto& dependency : need.dependencies) {
        const auto pinned = Version::try_parse(split_once(dependency.requirement.specifier.str(), "==").second);
        if (pinned && dependency.requirement.specifier.is_exact()) return need.allows(*pinned);
    }
    WheelQuery any{name, rules_.target};
    for (const auto& dependency : need.dependencies) any.specifiers.push_back(dependency.requirement.specifier);
    return inputs_.wheels.best(any) || inputs_.wheels.best_source(any);
}

bool PythonGraph::agrees(const std::string& name) {
    auto& project = projects_.at(name);
    const auto& need = project.need;
    const auto& dependencies = need.dependencies;
    if (project.link && need.allows(project.link->name.version)) return true;
    const bool is_by_path =
        std::any_of(dependencies.begin(), dependencies.end(), [](auto& each) { return !each.wheel.empty(); });
    if (project.link && !is_by_path && (best(query(name)) || inputs_.wheels.best_source(query(name)))) {
        for (const auto& dependency : dependencies) learned_.emplace(name, dependency.requirement.specifier);
        return false;
    }
    const auto narrows = [](const Dependency& dependency) { return !dependency.requirement.specifier.str().empty(); };
    if (!project.link && (std::count_if(dependencies.begin(), dependencies.end(), narrows) < 2 || exists(name, need)))
        return true;

    project.is_in_conflict = true;
    const bool matters = is_cuda(name) || brings_cuda(project.requirements) ||
                         std::count(project.parents.begin(), project.parents.end(), "") > 1;
    if (matters) leave_conflict(name);
    return !matters;
}

// Steps back from a conflict, or throws where there is no way back.
void PythonGraph::leave_conflict(const std::string& name) {
    if (first_conflict_.empty())
        first_conflict_ = fmt::format("the versions of {} conflict: {}", name, projects_.at(name).need.askers());
    if (step_back(name, 0)) return;
    throw Error("{}", first_conflict_).hint("choose releases that agree, or pass a lock to --for").usage();
}

// Rejects the version of the latest asker that has another, or else of one that led to it.
bool PythonGraph::step_back(const std::string& name, int depth) {
    const auto& parents = projects_.at(name).parents;
    for (const auto& parent : std::views::reverse(parents)) {
        if (parent.empty()) continue;
        const auto& link = projects_.at(parent).link;
        if (!link || !projects_.at(parent).first().wheel.empty()) continue;
        auto other = query(parent);
        other.rejected.push_back(link->name.version);
        if (!best(other)) continue;
        rejected_[parent] = other.rejected;
        learned_.clear();
        return true;
    }
    return depth < 3 && std::any_of(parents.rbegin(), parents.rend(), [&](const std::string& parent) {
               return !parent.empty() && step_back(parent, depth + 1);
           });
}

void PythonGraph::follow(const std::string& name, Level& next) {
    auto& project = projects_.at(name);
    if (!project.link) return;
    std::set<std::string> extras = {""};
    for (const auto& dependency : project.need.dependencies)
        extras.insert(dependency.requirement.extras.begin(), dependency.requirement.extras.end());

    Dependency dependency{.asker = name + " " + project.link->name.version.str(), .brought_by = name};
    if (is_cuda(name) && !project.is_direct()) {
        dependency.asker = project.first().asker + " through " + dependency.asker;
        dependency.brought_by = project.first().brought_by;
    }
    for (const auto& requirement : project.requirements) {
        const auto holds = [&](const auto& extra) { return marker_holds(requirement.marker, rules_.target, extra); };
        if (std::none_of(extras.begin(), extras.end(), holds) ||
            std::any_of(project.extras.begin(), project.extras.end(), holds))
            continue;
        dependency.requirement = requirement;
        next.emplace_back(name, dependency);
    }
    project.extras = extras;
}

}  // namespace cudalayer
