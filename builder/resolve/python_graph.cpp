#include <ranges>

#include "builder/resolve/wishes.hpp"
#include "layers/base/task.hpp"

namespace cudalayer {
namespace {

constexpr int max_walks = 300;
constexpr std::size_t max_projects = 2000;
constexpr std::size_t parallel_requests = 8;

bool is_cuda(const std::string& project) { return project.starts_with("nvidia-") || project == meta_package; }

// Takes the newest version of each project that its askers allow, as pip and uv would. Only the choices that decide
// the CUDA wheels are backtracked: any other conflict is the installer's to solve.
class Graph {
public:
    Graph(Services& services, const PythonTarget& target, const Toolkit* preferred)
        : services_(services), target_(target), preferred_(preferred) {}

    struct Project {
        Wish wish;
        Strings parents;  // for each demand; empty for the user's own
        std::optional<Link> link;
        std::vector<Requirement> requirements;
        std::set<std::string> extras;  // those that were followed, with "" for the project itself

        bool is_wanted() const { return !wish.reason.empty(); }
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
                if (!project.is_wanted() && !demand.only_constrains) project.wish.reason = "wanted by " + demand.asker;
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
        if (query.project != meta_package) return services_.index.best(query);
        auto series = services_.catalogue.series();
        if (preferred_ != nullptr) series.push_back(Version::parse(preferred_->name()));
        for (const auto& each : std::views::reverse(series)) {
            auto narrowed = query;
            narrowed.specifiers.push_back(
                Specifier::parse("==" + services_.catalogue.toolkit(each.str()).release.str()));
            if (auto link = services_.index.best(narrowed)) return link;
        }
        return services_.index.best(query);
    }

    void choose(const std::string& name) {
        auto& project = projects_.at(name);
        const auto& demands = project.wish.demands;
        // A file with hashes lists every package, and a URL is not ours to fetch.
        const auto closed = [](const Demand& demand) { return !demand.files.empty() || demand.requirement.by_url; };
        if (project.link || services_.catalogue.project(name) || std::any_of(demands.begin(), demands.end(), closed))
            return;
        if (name.starts_with("nvidia-") && demands[0].from_file) return;
        // PyTorch's indexes give one version with several CUDAs, or with none.
        if (demands[0].own_index && !services_.index.is_named()) {
            throw Error("{} names an index of its own, where {} may need another CUDA", demands[0].asker, name)
                .hint("choose the index with --index-url, or pass a lock or a file with hashes")
                .usage();
        }
        project.link = best(query(name));
        if (!project.link) return;
        for (const auto& line : metadata_field(services_.index.metadata(*project.link), "Requires-Dist")) {
            project.requirements.push_back(within(project.link->file, [&] { return Requirement::parse(line); }));
        }
    }

    bool exists(const std::string& name, const Wish& wish) {
        // An exact pin settles it with no index.
        for (const auto& demand : wish.demands) {
            const auto pinned = Version::try_parse(cut(demand.requirement.specifier.str(), "==").second);
            if (pinned && demand.requirement.specifier.is_exact()) return wish.allows(*pinned);
        }
        WheelQuery any{name, target_};
        for (const auto& demand : wish.demands) any.specifiers.push_back(demand.requirement.specifier);
        return services_.index.best(any).has_value();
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
        const auto brings_cuda = [](const Requirement& requirement) { return is_cuda(requirement.name); };
        const bool matters = is_cuda(name) || std::count(project.parents.begin(), project.parents.end(), "") > 1 ||
                             std::any_of(project.requirements.begin(), project.requirements.end(), brings_cuda);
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
        if (name == meta_package && !project.parents[0].empty())
            asker = project.wish.demands[0].asker + " through " + asker;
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

    Services& services_;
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
            const auto words = split(cut(requirement.marker, "extra").second, " =\"'");
            if (words.empty() || (!is_cuda(requirement.name) && !contains(requirement.name, "cuda"))) continue;
            extras.insert(fmt::format("'{}[{}]'", root.requirement.name, words[0]));
        }
    }
    auto error = Error("{} asks for no CUDA wheel on {} with Python {}", join(asked, " with "), target.platform.str(),
                       target.python)
                     .usage();
    if (!extras.empty()) return std::move(error).hint("an extra brings them: {}", join(extras));
    return std::move(error).hint("name a toolkit and --components instead");
}

}  // namespace

ConsumerNeeds python_needs(Services& services, const std::vector<Demand>& roots, const PythonTarget& target,
                           const std::string& cuda) {
    Graph graph(services, target, cuda.empty() ? nullptr : &services.catalogue.toolkit(cuda));
    const auto& projects = graph.solve(roots);
    ConsumerNeeds needs{.python = true};
    Strings unread;
    for (const auto& [name, project] : projects) {
        if (!project.is_wanted()) continue;
        const auto& first = project.wish.demands[0];
        if (const auto ours = services.catalogue.project(name)) {
            auto& wish = needs.wishes[ours->component->name];
            wish.reason = project.wish.reason;
            wish.required = true;
            wish.demands.insert(wish.demands.end(), project.wish.demands.begin(), project.wish.demands.end());
        } else if (name.starts_with("nvidia-")) {
            services.reporter.notice(
                fmt::format("{}, {}, is not in the catalogue and is left to pip", name, project.wish.reason));
        } else if (project.link) {
            if (name == meta_package) needs.release = project.link->name.version;
        } else if (first.files.empty()) {
            // Without one of these the image would lack CUDA wheels, with nothing to show for it.
            // A file may also list projects that are private or have no wheels at all.
            const bool foreign =
                first.from_file && !services.client.options().offline && services.index.links(name).empty();
            if (!first.requirement.by_url && (project.parents[0].empty() ? !foreign : contains(name, "cuda"))) {
                auto error = services.index.missing(graph.query(name));
                error.add_context(first.str());
                throw std::move(error);
            }
            unread.push_back(name);
        }
    }
    if (!unread.empty())
        services.reporter.warning("no wheel was found for these, so what they need was not read: " + join(unread));
    if (needs.wishes.empty()) throw no_cuda(roots, projects, target);
    return needs;
}

}  // namespace cudalayer
