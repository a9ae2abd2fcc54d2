#include <ranges>

#include "layers/base/task.hpp"
#include "stages/resolve/wishes.hpp"

namespace cudalayer {
namespace {

constexpr int max_walks = 300;
constexpr std::size_t max_projects = 2000;
constexpr std::size_t parallel_requests = 8;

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

// Takes the newest version of each project that its askers allow, as pip and uv would. Only the choices that decide
// the CUDA wheels are backtracked: any other conflict is the installer's to solve.
class Graph {
public:
    Graph(const ResolveInputs& inputs, const PythonTarget& target, const Toolkit* preferred)
        : inputs_(inputs), target_(target), preferred_(preferred) {}

    struct Project {
        Wish wish;
        Strings parents;  // for each demand; empty for the user's own
        std::optional<Link> link;
        std::vector<Requirement> requirements;
        std::set<std::string> extras;  // those that were followed, with "" for the project itself
        Strings offered_extras;
        std::size_t wanted_by = 0;  // the first demand that is no mere constraint

        bool is_wanted() const { return !wish.reason.empty(); }
        const Demand& first() const { return wish.demands.at(wanted_by); }
        bool is_direct() const { return parents.at(wanted_by).empty(); }
    };

    const std::map<std::string, Project>& solve(const std::vector<Demand>& roots) {
        for (int walks = 0; walks < max_walks; ++walks) {
            if (walk(roots)) return projects_;
        }
        throw Error("no versions were found that agree, after {} tries", max_walks)
            .hint("pin the versions, or pass a lock to --for")
            .usage();
    }

    WheelQuery query(const std::string& name) const {
        WheelQuery query{name, target_};
        for (const auto& demand : projects_.at(name).wish.demands)
            query.specifiers.push_back(demand.requirement.specifier);
        for (auto [at, end] = learned_.equal_range(name); at != end; ++at) query.specifiers.push_back(at->second);
        if (rejected_.contains(name)) query.rejected = rejected_.at(name);
        return query;
    }

private:
    using Level = std::vector<std::pair<std::string, Demand>>;  // each with the project that asks

    // False where it learned something and must start again.
    bool walk(const std::vector<Demand>& roots) {
        projects_.clear();
        Level level;
        for (const auto& root : roots) level.emplace_back("", root);
        while (!level.empty()) {
            std::set<std::string> touched;
            for (const auto& [parent, demand] : level) {
                auto& project = projects_[demand.requirement.name];
                project.wish.demands.push_back(demand);
                project.parents.push_back(parent);
                if (!project.is_wanted() && !demand.only_constrains) {
                    project.wish.reason = "wanted by " + demand.asker;
                    project.wanted_by = project.parents.size() - 1;
                }
                if (project.is_wanted()) touched.insert(demand.requirement.name);
            }
            if (projects_.size() > max_projects)
                throw Error("--for leads to over the limit of {} projects", max_projects);
            const Strings names(touched.begin(), touched.end());
            parallel_for(names.size(), parallel_requests, [&](std::size_t i) { choose(names[i]); });
            level.clear();
            for (const auto& name : names) {
                if (!agrees(name)) return false;
                follow(name, level);
            }
        }
        return true;
    }

    // Our own toolkits come first, so that layers are shared.
    std::optional<Link> best(const WheelQuery& query) {
        if (query.project != meta_package) return inputs_.wheels.best(query);
        auto series = inputs_.catalogue.series();
        if (preferred_ != nullptr) series.push_back(Version::parse(preferred_->name()));
        for (const auto& each : std::views::reverse(series)) {
            auto narrowed = query;
            narrowed.specifiers.push_back(Specifier::parse("==" + inputs_.catalogue.toolkit(each.str()).release.str()));
            if (auto link = inputs_.wheels.best(narrowed)) return link;
        }
        return inputs_.wheels.best(query);
    }

    std::optional<Link> find(const std::string& name) {
        const auto& project = projects_.at(name);
        for (const auto& demand : project.wish.demands) {
            if (demand.wheel.empty()) continue;
            const auto file = demand.wheel.filename().string();
            return Link{.file = file, .name = WheelName::parse(file), .local = demand.wheel};
        }
        // PyTorch's indexes give one version with several CUDAs, or with none.
        if (project.first().own_index && !inputs_.wheels.is_named()) {
            throw Error("{} names an index of its own, where {} may need another CUDA", project.first().asker, name)
                .hint("choose the index with --index-url, or pass a lock or a file with hashes")
                .usage();
        }
        auto wanted = query(name);
        auto link = best(wanted);
        if (link || exists(name, project.wish)) return link;
        // Where the askers conflict, the choice of any one of them shows whether that matters.
        for (const auto& demand : project.wish.demands) {
            wanted.specifiers = {demand.requirement.specifier};
            if (!link) link = best(wanted);
        }
        return link;
    }

    void choose(const std::string& name) {
        auto& project = projects_.at(name);
        const auto& demands = project.wish.demands;
        // A URL is not ours to fetch.
        const auto closed = [](const Demand& demand) { return demand.is_locked() || demand.requirement.by_url; };
        if (project.link || inputs_.catalogue.project(name) || std::any_of(demands.begin(), demands.end(), closed))
            return;
        if (name.starts_with("nvidia-") && project.first().from_file) return;
        project.link = find(name);
        if (!project.link) return;
        const auto metadata = inputs_.wheels.metadata(*project.link);
        project.requirements = requirements_of(*project.link, metadata);
        for (const auto& extra : metadata_field(metadata, "Provides-Extra"))
            project.offered_extras.push_back(normalise_name(extra));
    }

    bool exists(const std::string& name, const Wish& wish) {
        // An exact pin settles it with no index.
        for (const auto& demand : wish.demands) {
            const auto pinned = Version::try_parse(split_once(demand.requirement.specifier.str(), "==").second);
            if (pinned && demand.requirement.specifier.is_exact()) return wish.allows(*pinned);
        }
        WheelQuery any{name, target_};
        for (const auto& demand : wish.demands) any.specifiers.push_back(demand.requirement.specifier);
        return inputs_.wheels.best(any).has_value();
    }

    bool agrees(const std::string& name) {
        const auto& project = projects_.at(name);
        const auto& wish = project.wish;
        if (project.link && wish.allows(project.link->name.version)) return true;
        if (project.link && best(query(name))) {
            for (const auto& demand : wish.demands) learned_.emplace(name, demand.requirement.specifier);
            return false;
        }
        const auto narrows = [](const Demand& demand) { return !demand.requirement.specifier.str().empty(); };
        if (!project.link &&
            (std::count_if(wish.demands.begin(), wish.demands.end(), narrows) < 2 || exists(name, wish))) {
            return true;
        }
        const bool matters = is_cuda(name) || std::count(project.parents.begin(), project.parents.end(), "") > 1 ||
                             brings_cuda(project.requirements);
        if (!matters) return true;
        if (first_conflict_.empty())
            first_conflict_ = fmt::format("the versions of {} conflict: {}", name, wish.askers());
        if (step_back(name, 0)) return false;
        throw Error("{}", first_conflict_).hint("choose releases that agree, or build one image for each").usage();
    }

    // Rejects the version of the latest asker that has another, or else of one that led to it.
    bool step_back(const std::string& name, int depth) {
        const auto& parents = projects_.at(name).parents;
        for (const auto& parent : std::views::reverse(parents)) {
            if (parent.empty()) continue;
            const auto& link = projects_.at(parent).link;
            if (!link) continue;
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

    void follow(const std::string& name, Level& next) {
        auto& project = projects_.at(name);
        if (!project.link) return;
        std::set<std::string> extras = {""};
        for (const auto& demand : project.wish.demands)
            extras.insert(demand.requirement.extras.begin(), demand.requirement.extras.end());
        auto asker = name + " " + project.link->name.version.str();
        if (name == meta_package && !project.is_direct()) asker = project.first().asker + " through " + asker;
        for (const auto& requirement : project.requirements) {
            const auto holds = [&](const std::string& extra) {
                return marker_holds(requirement.marker, target_, extra);
            };
            if (std::any_of(extras.begin(), extras.end(), holds) &&
                std::none_of(project.extras.begin(), project.extras.end(), holds)) {
                next.emplace_back(name, Demand{requirement, asker});
            }
        }
        project.extras = extras;
    }

    const ResolveInputs& inputs_;
    const PythonTarget& target_;
    const Toolkit* preferred_;
    std::map<std::string, Project> projects_;
    std::multimap<std::string, Specifier> learned_;
    std::map<std::string, std::vector<Version>> rejected_;
    std::string first_conflict_;
};

Error no_cuda(const std::vector<Demand>& roots, const std::map<std::string, Graph::Project>& projects,
              const PythonTarget& target) {
    std::set<std::string> asked;
    std::set<std::string> extras;
    for (const auto& root : roots) {
        asked.insert(root.from_file ? root.asker : root.requirement.str());
        for (const auto& requirement : projects.at(root.requirement.name).requirements) {
            const auto words = split(split_once(requirement.marker, "extra").second, " =\"'");
            // JAX's plug-in brings the wheels through an extra of its own.
            const bool plug_in = contains(requirement.name, "cuda") && !requirement.extras.empty();
            if (words.empty() || (!is_cuda(requirement.name) && !plug_in)) continue;
            extras.insert(fmt::format("'{}[{}]'", root.requirement.name, words[0]));
        }
    }
    auto error = Error("{} asks for no CUDA wheel on {} with Python {}", join(asked, " with "), target.platform.str(),
                       target.python)
                     .usage();
    if (!extras.empty()) return std::move(error).hint("an extra brings them: {}", join(extras));
    return std::move(error).hint("name a toolkit and --components instead");
}

// Files often keep an extra that a project has dropped, and pip installs them all the same.
void check_extras(const Demand& root, const Graph::Project& project, Reporter& reporter) {
    for (const auto& extra : root.requirement.extras) {
        if (!project.link || contains(project.offered_extras, extra)) continue;
        auto error = Error("{} {} has no extra '{}'", root.requirement.name, project.link->name.version.str(), extra);
        if (!root.from_file)
            throw std::move(error)
                .hint("{}", project.offered_extras.empty() ? "it has none" : suggest(extra, project.offered_extras))
                .usage();
        reporter.warning(error.what());
    }
}

// True where the lack of a wheel would leave CUDA wheels out, with nothing to show for it.
bool needs_a_wheel(const ResolveInputs& inputs, const std::string& name, const Graph::Project& project,
                   const PythonTarget& target) {
    if (project.first().requirement.by_url) return false;
    // A file may also list projects that are private or have no wheels at all.
    if (project.is_direct()) {
        bool has_wheels = false;
        inputs.wheels.each_wheel(name, [&](const Link& /*link*/) { has_wheels = true; });
        return !project.first().from_file || inputs.wheels.is_offline() || has_wheels;
    }
    if (contains(name, "cuda")) return true;
    const auto newest = inputs.wheels.best({name, target});
    return newest && brings_cuda(requirements_of(*newest, inputs.wheels.metadata(*newest)));
}

}  // namespace

ConsumerNeeds python_needs(const ResolveInputs& inputs, const std::vector<Demand>& roots, const PythonTarget& target,
                           const std::string& cuda) {
    Graph graph(inputs, target, cuda.empty() ? nullptr : &inputs.catalogue.toolkit(cuda));
    const auto& projects = graph.solve(roots);
    for (const auto& root : roots) check_extras(root, projects.at(root.requirement.name), inputs.reporter);
    ConsumerNeeds needs{.python = true};
    Strings unread;
    for (const auto& [name, project] : projects) {
        if (!project.is_wanted()) continue;
        if (const auto ours = inputs.catalogue.project(name)) {
            auto& wish = needs.wishes[ours->component->name];
            wish.reason = project.wish.reason;
            wish.required = true;
            wish.demands.insert(wish.demands.end(), project.wish.demands.begin(), project.wish.demands.end());
        } else if (name.starts_with("nvidia-")) {
            inputs.reporter.notice(
                fmt::format("{}, {}, is not in the catalogue and is left to pip", name, project.wish.reason));
        } else if (project.link) {
            if (name == meta_package) needs.release = project.link->name.version;
        } else if (!project.first().is_locked()) {
            if (needs_a_wheel(inputs, name, project, target)) {
                auto error = inputs.wheels.missing(graph.query(name));
                error.add_context(project.first().str());
                throw std::move(error);
            }
            unread.push_back(name);
        }
    }
    if (!unread.empty())
        inputs.reporter.warning("no wheel was found for these, so what they need was not read: " + join(unread));
    if (needs.wishes.empty()) throw no_cuda(roots, projects, target);
    return needs;
}

}  // namespace cudalayer
