#include "builder/stages/resolve/python_ambiguities.hpp"
#include "builder/stages/resolve/python_inputs.hpp"

namespace cudalayer {
namespace {

// The options that would make one of the locks install CUDA.
Strings choices_with_cuda(const Request& request, const PythonTarget& target) {
    Strings options;
    for (const auto& file : request.consumer_files) {
        const auto consider = [&](const Choices& choices, const std::string& option) {
            try {
                if (!read_python_file(file, target, choices).dependencies.empty()) options.push_back(option);
            } catch (const Error& error) {
                if (error.kind() != Error::Kind::Usage) throw;  // else it conflicts with a default group
            }
        };
        const auto offered = read_python_file(file, target, {.packages = request.packages});
        for (const auto& extra : offered.extras)
            consider({.extras = {extra}, .packages = request.packages}, "--extra " + extra);
        for (const auto& group : offered.groups)
            consider({.groups = {group}, .no_groups = request.no_groups, .packages = request.packages},
                     "--group " + group);
    }
    return options;
}

// Such as 'jax[cuda12]'.
std::set<std::string> extras_with_cuda(const std::vector<Dependency>& roots, const PythonGraph& graph) {
    std::set<std::string> extras;
    for (const auto& root : roots) {
        const auto project = graph.projects().find(root.requirement.name);
        if (project == graph.projects().end()) continue;
        for (const auto& requirement : project->second.requirements) {
            const auto words = split(split_once(requirement.marker, "extra").second, " =\"'");
            // JAX's plug-in brings the wheels through an extra of its own.
            const bool is_plug_in = contains(requirement.name, "cuda") && !requirement.extras.empty();
            if (!words.empty() && (is_cuda(requirement.name) || is_plug_in))
                extras.insert(fmt::format("'{}[{}]'", root.requirement.name, words[0]));
        }
    }
    return extras;
}

// That is an error unless the user has named the components.
void report_no_cuda(const ResolveInputs& inputs, const Request& request, const PythonTarget& target,
                    const std::set<std::string>& extras) {
    Strings asked(request.consumers.begin(), request.consumers.end());
    for (const auto& file : request.consumer_files) asked.push_back(file.filename().string());
    auto error = Error("{} asks for no CUDA wheel on {} with Python {}", join(asked, " with "), target.platform.str(),
                       target.python)
                     .usage();
    if (!request.components.empty())
        return inputs.reporter.notice(fmt::format("{}, so the image holds the components that you name", error.what()));

    if (!extras.empty()) throw std::move(error).hint("an extra brings them: {}", join(extras));
    if (const auto options = choices_with_cuda(request, target); !options.empty())
        throw std::move(error).hint("these bring them: {}", join(options));
    throw std::move(error).hint("name what it loads with --components, such as cublas,cudnn for faster-whisper");
}

// Files often keep an extra that a project has dropped, and pip installs them all the same.
void check_extras(const Dependency& root, const PythonGraph::Project& project, Reporter& reporter) {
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

ConsumerNeeds needs_of(const ResolveInputs& inputs, const PythonGraph& graph, const Strings& locked_names) {
    ConsumerNeeds needs{.python = true};
    const auto note_loader = [&](const std::string& name) {
        const auto generation = inputs.catalogue.generation_loaded_by(name);
        if (generation != 0 && !is_cuda(name)) needs.loaders[name] = generation;
    };
    for (const auto& name : locked_names) note_loader(name);

    for (const auto& [name, project] : graph.projects()) {
        const auto ours = inputs.catalogue.project(name);
        const auto& dependencies = project.need.dependencies;
        if (!project.is_wanted()) {
            if (ours) needs.constraints.insert(needs.constraints.end(), dependencies.begin(), dependencies.end());
        } else if (ours) {
            auto& need = needs.components[ours->component->name];
            need.reason = project.need.reason;
            need.required = true;
            need.dependencies.insert(need.dependencies.end(), dependencies.begin(), dependencies.end());
        } else if (name.starts_with("nvidia-")) {
            inputs.reporter.notice(
                fmt::format("{}, {}, is not in the catalogue and is left to pip", name, project.need.reason));
        } else if (name == meta_package && project.link) {
            needs.release = project.link->name.version;
        } else {
            note_loader(name);
        }
    }
    return needs;
}

void check_skipped(const Request& request, const PythonTarget& target, const PythonGraph& graph, Reporter& reporter) {
    Strings names(graph.skipped().begin(), graph.skipped().end());
    for (const auto& file : request.skipped.empty() ? std::set<fs::path>() : request.consumer_files) {
        const auto whole = read_python_file(file, target, choices_of(request));
        names.insert(names.end(), whole.locked_names.begin(), whole.locked_names.end());
    }
    for (const auto& glob : request.skipped) {
        if (std::none_of(names.begin(), names.end(), [&](const auto& name) { return matches(name, glob); }))
            reporter.warning(fmt::format("--skip {} matches no package on {}", glob, target.platform.str()));
    }
}

}  // namespace

ConsumerNeeds python_needs(const ResolveInputs& inputs, const Request& request, const PythonTarget& target) {
    const auto asked = read_python_inputs(inputs.catalogue, request, target);
    check_choices(request, asked);
    if (!asked.unread.empty())
        inputs.reporter.warning("these lines name no wheel, so what they need was not read: " + join(asked.unread));

    inputs.wheels.follow(asked.indexes);
    const PythonGraph graph(inputs,
                            {.target = target,
                             .preferred = request.cuda.empty() ? nullptr : &inputs.catalogue.toolkit(request.cuda),
                             .skipped = {request.skipped.begin(), request.skipped.end()},
                             .allows_prereleases = request.allows_prereleases || asked.allows_prereleases},
                            asked.dependencies);
    for (const auto& root : asked.dependencies) {
        if (const auto project = graph.projects().find(root.requirement.name); project != graph.projects().end())
            check_extras(root, project->second, inputs.reporter);
    }
    check_skipped(request, target, graph, inputs.reporter);
    report_ambiguities(inputs, graph);

    auto needs = needs_of(inputs, graph, asked.locked_names);
    if (needs.components.empty()) report_no_cuda(inputs, request, target, extras_with_cuda(asked.dependencies, graph));
    return needs;
}

}  // namespace cudalayer
