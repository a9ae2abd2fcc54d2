#include "builder/stages/resolve/python_ambiguities.hpp"

namespace cudalayer {
namespace {

using Project = PythonGraph::Project;

constexpr auto lock_step = "`uv pip compile --generate-hashes` or `uv lock` works that out; pass its result to --for";

// A source archive shows what it needs only when it is built. Its name, or another release's wheel, gives a clue.
bool source_brings_cuda(const ResolveInputs& inputs, const WheelQuery& query) {
    if (matches_any(query.project, {"tensorrt", "tensorrt-*", "*-cu1[0-9]", "*-cu1[0-9]-*"})) return true;
    const auto newest = inputs.wheels.best({query.project, query.target});
    return newest && brings_cuda(requirements_of(*newest, inputs.wheels.metadata(*newest)));
}

Error only_source(const Project& project, const std::string& name, const Version& version) {
    return Error("{}: {} {} has only a source archive, which does not show the CUDA that it brings",
                 project.first().str(), name, version.str())
        .hint("{}. Or --skip {} leaves it to the installer", lock_step, name)
        .usage();
}

// True where the lack of a wheel would leave CUDA wheels out, with nothing to show for it.
bool needs_a_wheel(const ResolveInputs& inputs, const WheelQuery& query, const Project& project) {
    if (!project.is_direct()) return contains(query.project, "cuda") || source_brings_cuda(inputs, query);
    // A file may also list projects that are private.
    bool has_wheels = false;
    inputs.wheels.each_wheel(query.project, [&](const Link& /*link*/) { has_wheels = true; });
    return !project.first().from_file || inputs.wheels.is_offline() || has_wheels;
}

// Throws unless the project's needs can go unread.
void check_unread(const ResolveInputs& inputs, const WheelQuery& query, const Project& project) {
    if (project.first().requirement.by_url) return;
    if (const auto source = inputs.wheels.best_source(query)) {
        if (source_brings_cuda(inputs, query)) throw only_source(project, query.project, *source);
    } else if (needs_a_wheel(inputs, query, project)) {
        auto error = inputs.wheels.missing(query);
        error.add_context(project.first().str());
        throw std::move(error);
    }
}

// For a project that leads to CUDA, and whose wheel is from an index.
void check_choice(const ResolveInputs& inputs, const WheelQuery& query, const Project& project, const Link& chosen) {
    const auto& version = chosen.name.version;
    const auto source = inputs.wheels.best_source(query);
    if (source && *source > version && !source->is_prerelease()) throw only_source(project, query.project, *source);

    // pip takes the best version of all indexes, and uv stays with the first that has the project.
    std::optional<Link> first;
    inputs.wheels.each_wheel(query.project, [&](const Link& link) {
        if (!first && !link.listed_by.value.empty()) first = link;
    });
    if (!first || first->listed_by.value == chosen.listed_by.value) return;
    inputs.reporter.warning(fmt::format("pip takes {} {} from {}, but uv takes a release from {}; for uv, pass a lock",
                                        query.project, version.str(), chosen.site_name(), first->site_name()));
}

}  // namespace

void report_ambiguities(const ResolveInputs& inputs, const PythonGraph& graph) {
    const auto leading = graph.leading_to_cuda();
    Strings unread;
    Strings conflicts;
    for (const auto& [name, project] : graph.projects()) {
        if (!project.is_wanted() || name.starts_with("nvidia-") || project.first().is_locked()) continue;
        if (project.is_in_conflict) conflicts.push_back(name);
        if (!project.link) {
            check_unread(inputs, graph.query(name), project);
            unread.push_back(name);
        } else if (leading.contains(name) && name != meta_package && project.link->local.empty()) {
            check_choice(inputs, graph.query(name), project, *project.link);
        }
    }
    if (!unread.empty())
        inputs.reporter.warning("no wheel was found for these, so what they need was not read: " + join(unread));
    if (!conflicts.empty()) {
        inputs.reporter.warning(fmt::format(
            "the newest releases disagree on {}, so the installer will take older ones, perhaps with other CUDA. {}",
            join(conflicts), lock_step));
    }
}

}  // namespace cudalayer
