#include "builder/cli/file_report.hpp"
#include "builder/cli/layer_table.hpp"
#include "builder/cli/output.hpp"
#include "builder/cli/planning.hpp"
#include "builder/cli/targets.hpp"
#include "builder/stages/audit/sbom.hpp"
#include "builder/stages/seal/seal.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

// Resolving may read a whole base, so the places are checked before it.
void check_early(const Invocation& run, const Job& job) {
    const Targets targets(run.arguments, job.spec, "latest");
    if (targets.is_archive() &&
        fs::weakly_canonical(full_path(targets.path)) == fs::weakly_canonical(job.spec.request.base.where)) {
        throw Error("the output {} would replace its own base", targets.path.string()).usage();
    }
    const bool named_by_tag = targets.path_is_default && job.spec.outputs.tags.empty();
    const auto& request = job.spec.request;
    if (job.locked || (request.base.is_built_in() && !request.is_application()) || named_by_tag) return;
    targets.check(run.services);
}

void check_distinct(const std::vector<Targets>& all) {
    std::set<std::string> seen;
    for (const auto& targets : all) {
        Strings places;
        for (const auto& name : targets.names) places.push_back(name.familiar());
        if (targets.is_archive()) places.push_back(link_target(targets.path).string());
        for (const auto& place : places) {
            if (!seen.insert(place).second)
                throw Error("two images would both be {}", place)
                    .hint("give each its own, or choose one with --image")
                    .usage();
        }
    }
}

void attach_sbom(const ImagePlan& image, const Digest& digest, const Destinations& destinations, Reporter& reporter) {
    std::vector<Contents> platforms;
    platforms.reserve(image.platforms.size());
    for (const auto& locked : image.platforms) platforms.push_back(contents_of(image, locked));
    const auto sbom = make_sbom(digest, image.platforms[0].created, platforms);
    for (const auto& destination : destinations) {
        try {
            destination->attach(sbom);
        } catch (const Error& error) {
            check_cancelled();
            reporter.warning(fmt::format("the image is pushed, but its SBOM is not attached: {}", error.what()));
        }
    }
}

// Returns the result as JSON.
Json build_image(const Invocation& run, const ImagePlan& plan, const Targets& targets) {
    auto& services = run.services;
    const auto destinations = targets.open(services, plan.platforms);
    auto delivery = delivery_to(destinations, services);
    const auto locked = seal(plan, services.for_layers, delivery, records_mode(run.arguments));
    const auto image = assemble(locked, services.for_layers, services.reporter);
    const auto reports = delivery.publish(image);

    const auto digest = image.manifests.root.digest();
    if (targets.push && !run.arguments.has("no-sbom"))
        attach_sbom(locked.plan(), digest, destinations, services.reporter);
    const auto path = targets.path.string();
    if (!run.is_quiet())
        print_message(layer_table(reports, false) + (path.empty() ? "" : "wrote " + printable(path) + "\n"));
    Strings names;
    for (const auto& name : targets.names) {
        names.push_back(name.familiar());
        if (!run.wants_json()) print(fmt::format("{}@{}\n", name.familiar(), digest.str()));
    }
    return {{"tags", names}, {"digest", digest}, {"output", path}, {"layers", layer_json(reports)}};
}

int build(const Invocation& run) {
    const auto jobs = jobs_of(run.arguments, Setting::Scope::Outputs);
    for (const auto& job : jobs) check_early(run, job);
    std::vector<ImagePlan> plans;
    std::vector<Targets> targets;
    for (const auto& job : jobs) {
        auto collected = plan_with_files(run, job, Purpose::Build);
        for (const auto& report : collected.reports) announce(report, run.is_verbose(), run.services.reporter);
        warn_of_secrets(collected.image.request, "the image", run.services.reporter);
        plans.push_back(std::move(collected.image));
        targets.emplace_back(run.arguments, job.spec, plans.back().default_tag);
    }
    check_distinct(targets);
    for (const auto& each : targets) {
        if (targets.size() > 1) each.check(run.services);
    }
    Json results = Json::array();
    for (std::size_t i = 0; i < plans.size(); ++i) results.push_back(build_image(run, plans[i], targets[i]));
    if (run.wants_json()) print(pretty(results));
    return 0;
}

}  // namespace

Command build_command() {
    return {"build",
            "Assemble an image",
            build_options(),
            {"cudalayer build 12.8 --components runtime,cudnn --push", "cudalayer build . --push",
             "cudalayer build 13.0 --components devel,cublas --base debian:13-slim --load",
             "cudalayer build --for torch==2.8.0 --base python:3.12-slim -t torch --load",
             "cudalayer build --lock cudalayer.lock --push"},
            build,
            {"components", "for", "base", "tag", "push", "load", "output"}};
}

}  // namespace cudalayer
