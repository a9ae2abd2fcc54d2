#include "builder/stages/driver/build.hpp"

#include "builder/stages/assemble/image.hpp"
#include "builder/stages/audit/sbom.hpp"
#include "builder/stages/seal/seal.hpp"

namespace cudalayer {
namespace {

// Resolving may read a whole base, so the outputs are checked before it.
void check_early(Services& services, const Job& job, const BuildOptions& options) {
    const Targets targets(job.spec, options.engine, "latest");
    if (targets.is_archive() &&
        fs::weakly_canonical(full_path(targets.path)) == fs::weakly_canonical(job.spec.request.base.where)) {
        throw Error("the output {} would replace its own base", targets.path.string()).usage();
    }
    const bool named_by_tag = targets.path_is_default && job.spec.outputs.tags.empty();
    if (job.locked || job.spec.request.base.is_built_in() || named_by_tag) return;
    targets.check(services);
}

void check_distinct(const std::vector<Targets>& all) {
    std::set<std::string> seen;
    for (const auto& targets : all) {
        Strings outputs;
        for (const auto& name : targets.names) outputs.push_back(name.familiar());
        if (targets.is_archive()) outputs.push_back(link_target(targets.path).string());
        for (const auto& output : outputs) {
            if (!seen.insert(output).second)
                throw Error("two images would both be {}", output)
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

BuiltImage build_image(Services& services, const ImagePlan& plan, const Targets& targets, const BuildOptions& options) {
    const auto destinations = targets.open(services, plan.platforms);
    auto delivery = delivery_to(destinations, services);
    const auto locked = seal(plan, services.for_layers, delivery, options.records);
    const auto image = assemble(locked, services.for_layers, services.reporter);
    BuiltImage built{.targets = targets, .digest = image.manifests.root.digest(), .layers = delivery.publish(image)};
    if (targets.push && options.attaches_sbom)
        attach_sbom(locked.plan(), built.digest, destinations, services.reporter);
    return built;
}

}  // namespace

void build_images(Services& services, const std::vector<Job>& jobs, const BuildOptions& options,
                  const BuildEvents& events) {
    for (const auto& job : jobs) check_early(services, job, options);
    std::vector<ImagePlan> plans;
    std::vector<Targets> targets;
    for (const auto& job : jobs) {
        auto collected = plan_with_files(services, job, Purpose::Build, options.records);
        for (const auto& report : collected.reports) events.on_files(report);
        warn_of_secrets(collected.image.request, "the image", services.reporter);
        plans.push_back(std::move(collected.image));
        targets.emplace_back(job.spec, options.engine, plans.back().default_tag);
    }
    check_distinct(targets);
    for (const auto& each : targets) {
        if (targets.size() > 1) each.check(services);
    }
    for (std::size_t i = 0; i < plans.size(); ++i)
        events.on_built(build_image(services, plans[i], targets[i], options));
}

Preview preview_image(Services& services, const Job& job, const BuildOptions& options) {
    auto [collected, reports] = plan_with_files(services, job, Purpose::Plan, options.records);
    Preview preview{.image = recall(std::move(collected), services.book), .files = std::move(reports)};
    const auto& image = preview.image;
    Targets targets(job.spec, options.engine, image.default_tag);
    targets.push = targets.push && !services.index.is_offline();

    Layers layers;
    for (const auto& platform : image.platforms) {
        for (auto& layer : planned_layers(image, platform, services.for_layers, Records::Trusted))
            layers.push_back(std::move(layer));
    }
    const auto destinations = targets.open(services, image.platforms);
    preview.names = targets.names;
    preview.layers = delivery_to(destinations, services).survey(layers);
    preview.config = planned_config(image, image.platforms[0], services.bases);
    return preview;
}

std::vector<LockedImage> lock_images(Services& services, const std::vector<Job>& jobs, Records records,
                                     const std::function<void(const ImagePlan&, const Layers&)>& on_locked) {
    std::vector<ImagePlan> plans;
    plans.reserve(jobs.size());
    // Locking again is how a base's tag is looked up anew, so the old lock is not followed.
    for (const auto& job : jobs) plans.push_back(plan_of(services, {job.spec}, Purpose::Build, records));

    const Destinations nowhere;
    std::vector<LockedImage> images;
    for (const auto& plan : plans) {
        auto packer = delivery_to(nowhere, services);
        const auto& locked = images.emplace_back(seal(plan, services.for_layers, packer, records));
        // A lock that could not be assembled is of no use.
        on_locked(plan, assemble(locked, services.for_layers, services.reporter).layers);
    }
    return images;
}

}  // namespace cudalayer
