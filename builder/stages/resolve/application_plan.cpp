#include "builder/stages/resolve/application_plan.hpp"

#include "builder/model/project/project_layout.hpp"
#include "builder/stages/resolve/completeness.hpp"
#include "builder/stages/resolve/package_layers.hpp"
#include "builder/stages/resolve/package_wheels.hpp"
#include "builder/stages/resolve/python_inputs.hpp"
#include "builder/stages/resolve/selection.hpp"
#include "layers/python/compiler.hpp"
#include "layers/util/task.hpp"

namespace cudalayer {
namespace {

constexpr auto date_without_cuda = "2020-01-01T00:00:00Z";

// Returns the N of its glibc 2.N.
std::uint64_t check_python_base(const ResolveInputs& inputs, const Request& request, const PlatformPlan& plan) {
    // `plan` may not have the base, and then shows the wheels for the newest.
    if (!plan.base_facts && !request.base.is_built_in()) return UINT64_MAX;
    const auto refusal = [&](const std::string& why) {
        return Error("the base {} {}", request.base.str(), why)
            .hint("leave --base out, or choose one such as python:3.12-slim")
            .usage();
    };
    if (!plan.base_facts || plan.base_facts->python.empty())
        throw refusal("has no python3 on its PATH, which an application needs");
    const auto glibc = Version::try_parse(plan.base_facts->libc);
    if (!glibc) throw refusal("has no glibc, which manylinux wheels need");

    auto base = inputs.bases.paths(request.base, plan);
    const auto venv = request.venv.value_or(default_venv);
    const auto walk = walk_links(venv.str(), [&](const ImagePath& path) { return base.node(path); });
    if (const auto& real = walk.path; real != venv && walk.end != Walk::End::NotAFolder)
        throw Error("in the base, {} is a link", venv.absolute()).hint("pass --venv {}", real.absolute()).usage();
    return glibc->part(1);
}

bool is_component_of(const Catalogue& catalogue, const std::string& project, std::uint64_t generation) {
    const auto ours = catalogue.project(project);
    return ours && ours->component->project_in(generation) == project;
}

// The one that the user names, or else that of most of the lock's NVIDIA wheels, or of two such the newer.
std::uint64_t main_generation(const Catalogue& catalogue, const Request& request, const PythonLock& lock) {
    if (!request.cuda.empty()) return catalogue.toolkit(request.cuda).generation();
    std::pair<std::ptrdiff_t, std::uint64_t> best;
    for (const auto& series : catalogue.series()) {
        const auto count = std::count_if(lock.packages.begin(), lock.packages.end(), [&](const LockedPackage& package) {
            return is_component_of(catalogue, package.name, series.part(0));
        });
        best = std::max(best, std::pair(count, series.part(0)));
    }
    return best.second;
}

ConsumerNeeds toolkit_needs(const Catalogue& catalogue, const Application& application, std::uint64_t generation) {
    const auto file = application.file.filename().string();
    ConsumerNeeds needs;
    for (const auto& dependency :
         application.requirements.value_or(dependencies_of(application.lock, file)).dependencies) {
        const auto& name = dependency.requirement.name;
        if (dependency.only_constrains || !is_component_of(catalogue, name, generation) ||
            contains(application.skipped, name))
            continue;
        auto& need = needs.components[catalogue.project(name).value().component->name];
        need.reason = "wanted by " + dependency.asker;
        need.required = true;
        need.dependencies.push_back(dependency);
    }
    for (const auto& package : application.lock.packages) {
        if (package.name == meta_package) needs.release = Version::try_parse(package.version);
        const auto loaded = package.name.starts_with("nvidia-") ? 0 : catalogue.generation_loaded_by(package.name);
        // A second generation that the lock brings is in the venv.
        const auto brings_it = [&](const LockedPackage& other) {
            return is_component_of(catalogue, other.name, loaded);
        };
        if (loaded != 0 && std::none_of(application.lock.packages.begin(), application.lock.packages.end(), brings_it))
            needs.loaders[package.name] = loaded;
    }
    return needs;
}

// Our own pin has that name too, but nothing shows that it is the file which the lock means.
void pin_unhashed_components(const ResolveInputs& inputs, const std::vector<LockedPackage>& packages,
                             const WheelTarget& target, UnhashedFiles& unhashed, ConsumerNeeds& needs) {
    constexpr std::size_t parallel_downloads = 8;
    parallel_for_all(packages.size(), parallel_downloads, [&](std::size_t i) {
        const auto* file = best_file(packages[i], target);
        if (file == nullptr || file->has_hash()) return;
        const auto& component = inputs.catalogue.project(packages[i].name).value().component->name;
        needs.components.at(component).wheel = unhashed.pin(*file);
    });
    for (auto& [name, need] : needs.components)
        need.pin_unhashed = [&](const Link& link) { return unhashed.pin(link); };
}

// The lock's own, and those that the user names with all that these need.
void add_components(const ResolveInputs& inputs, Request request, const ConsumerNeeds& needs,
                    const PythonTarget& target, PlatformPlan& plan) {
    if (needs.components.empty() && request.components.empty() && request.cuda.empty()) {
        for (const auto& [package, generation] : needs.loaders) {
            inputs.reporter.warning(
                fmt::format("{} loads CUDA {}, which the lock does not bring; name it, as in --components cublas,cudnn",
                            package, generation));
        }
        plan.created = date_without_cuda;
        return;
    }
    request.deps = request.deps && (needs.components.empty() || !request.components.empty());
    select_layers(inputs, request, needs, target, nullptr, plan);
    for (auto& layer : plan.layers)
        layer.is_linked = layer.role != Role::Component || needs.components.contains(layer.name);
}

void report_omissions(const Request& request, const Application& application, const PythonTarget& target,
                      Reporter& reporter) {
    for (const auto& glob : application.skip_globs) {
        if (std::none_of(application.skipped.begin(), application.skipped.end(),
                         [&](const auto& name) { return matches(name, glob); }))
            reporter.warning(fmt::format("--skip {} matches no package on {}", glob, target.platform.str()));
    }
    if (!application.left_out.empty())
        reporter.notice("--install copies no project, so these are left out: " + join(application.left_out));
    if (const auto member = main_project(request);
        member && member->folder() != request.project && !member->tool("cudalayer").keys().empty()) {
        reporter.warning(fmt::format("the [tool.cudalayer] of {} is not read; `cudalayer build {}` reads it",
                                     member->name(), shell_word(fs::proximate(member->folder()).generic_string())));
    }
    if (request.extras.empty() && !request.all_extras && !application.lock.extras.empty())
        reporter.notice("no extra is installed; --extra takes " + join(application.lock.extras));
}

// How many wheels can have a layer of their own.
std::size_t room_for_wheels(const ResolveInputs& inputs, const Request& request, const PlatformPlan& plan) {
    constexpr std::size_t config_and_project = 3;
    const auto components = static_cast<std::size_t>(std::ranges::distance(plan.components()));
    const auto others = inputs.bases.layer_count(request.base, plan) + components + bucket_count + max_bytecode_layers +
                        request.copies.size() + config_and_project;
    if (others <= max_layers) return max_layers - others;
    throw Error("the image could have {} layers, which is over the limit of {}", others, max_layers)
        .hint("use fewer --copy, or a base with fewer layers")
        .usage();
}

}  // namespace

void offer_locations(WheelFinder& wheels, const Application& application) {
    auto lines = application.requirements ? application.requirements->indexes : IndexLines();
    for (const auto& package : application.lock.packages) {
        lines.projects[package.name] = false;
        for (const auto& file : package.files) wheels.offer(file);
    }
    for (const auto& dependency : application.requirements.value_or(PythonFile()).dependencies) {
        if (dependency.is_locked()) lines.projects[dependency.requirement.name] = true;
    }
    wheels.follow(lines);
}

Application plan_application(const ResolveInputs& inputs, const Request& request, const PythonTarget& target,
                             PlatformPlan& plan) {
    const auto glibc = check_python_base(inputs, request, plan);
    auto application = read_application(request, target);
    check_choices(request, dependencies_of(application.lock, ""));
    report_omissions(request, application, target, inputs.reporter);
    offer_locations(inputs.wheels, application);

    const auto generation = main_generation(inputs.catalogue, request, application.lock);
    std::vector<LockedPackage> ordinary;
    std::vector<LockedPackage> components;
    for (const auto& package : application.lock.packages)
        (is_component_of(inputs.catalogue, package.name, generation) ? components : ordinary).push_back(package);
    UnhashedFiles unhashed(inputs, plan);
    const auto wheels = pin_packages(inputs, application, ordinary, {target, glibc}, unhashed);
    auto needs = toolkit_needs(inputs.catalogue, application, generation);
    pin_unhashed_components(inputs, components, {target, glibc}, unhashed, needs);
    add_components(inputs, request, needs, target, plan);
    unhashed.report();
    if (application.requirements) {
        auto listed = wheels;
        for (const auto& layer : plan.components()) {
            if (layer.is_linked) listed.push_back(layer.part().wheel);
        }
        check_complete(inputs, application, listed, target, plan);
    }

    const VenvInstall scheme{request.venv.value_or(default_venv), target.python};
    plan.members = application.members;
    plan.skipped = application.skipped;
    const Twins twins(inputs.catalogue.files());
    for (auto& layer :
         group_packages(wheels, scheme, request.compression, room_for_wheels(inputs, request, plan), twins))
        plan.layers.push_back(std::move(layer));
    if (!request.bytecode) return application;
    // The bytecode is grouped by the order of its wheels.
    order_layers(plan, twins);
    for (auto& layer : group_bytecode(plan, PythonCompiler(target.python).version()))
        plan.layers.push_back(std::move(layer));
    return application;
}

}  // namespace cudalayer
