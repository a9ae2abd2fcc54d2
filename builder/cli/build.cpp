#include "builder/audit/sbom.hpp"
#include "builder/cli/layer_table.hpp"
#include "builder/cli/output.hpp"
#include "builder/cli/targets.hpp"
#include "layers/base/json.hpp"

namespace cudalayer {
namespace {

// Resolving may read a whole base, so the places are checked before it.
void check_early(const Invocation& run, const Job& job) {
    const Targets targets(run.arguments, job.spec.outputs, "latest");
    if (targets.is_archive() &&
        fs::weakly_canonical(full_path(targets.path)) == fs::weakly_canonical(job.spec.request.base.where)) {
        throw Error("the output {} would replace its own base", targets.path.string()).usage();
    }
    const bool named_by_tag = targets.path == fs::path("cuda-latest.tar");
    if (job.locked || job.spec.request.base.is_built_in() || named_by_tag) return;
    targets.check(run.services);
}

void check_distinct(const std::vector<Targets>& all) {
    std::set<std::string> seen;
    for (const auto& targets : all) {
        Strings places;
        for (const auto& name : targets.names) places.push_back(name.familiar());
        if (targets.is_archive()) places.push_back(link_target(targets.path));
        for (const auto& place : places) {
            if (!seen.insert(place).second)
                throw Error("two images would both be {}", place)
                    .hint("give each its own, or choose one with --image")
                    .usage();
        }
    }
}

void attach_sbom(const LockedImage& image, const Digest& digest, const Destinations& destinations, Reporter& reporter) {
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

int build(const Invocation& run) {
    const auto jobs = jobs_of(run.arguments);
    for (const auto& job : jobs) check_early(run, job);
    std::vector<LockedImage> images;
    std::vector<Targets> targets;
    for (const auto& job : jobs) {
        images.push_back(job.resolve(run.services, Purpose::Build));
        targets.emplace_back(run.arguments, job.spec.outputs, images.back().default_tag);
    }
    check_distinct(targets);
    for (const auto& each : targets) {
        if (targets.size() > 1) each.check(run.services);
    }

    Json results = Json::array();
    for (std::size_t i = 0; i < jobs.size(); ++i) {
        const auto destinations = targets[i].open(run.services);
        const auto built = build_image(run.services, images[i], destinations, run.arguments.has("repack"));
        const auto& digest = built.root.blob.digest;
        if (targets[i].push && !run.arguments.has("no-sbom"))
            attach_sbom(images[i], digest, destinations, run.services.reporter);
        const auto& path = targets[i].path;
        if (!run.is_quiet())
            print_message(layer_table(built.layers, false) +
                          (path.empty() ? "" : "wrote " + printable(path.string()) + "\n"));
        Strings names;
        for (const auto& name : targets[i].names) {
            names.push_back(name.familiar());
            if (!run.wants_json()) print(fmt::format("{}@{}\n", name.familiar(), digest.str()));
        }
        results.push_back(
            {{"tags", names}, {"digest", digest}, {"output", path.string()}, {"layers", layer_json(built.layers)}});
    }
    if (run.wants_json()) print(pretty(results));
    return 0;
}

}  // namespace

Command build_command() {
    return {"build",
            "Assemble an image",
            build_options(),
            {"cudalayer build 12.8 --components runtime,cudnn --push",
             "cudalayer build 13.0 --components devel,cublas --base debian:13-slim --load",
             "cudalayer build --for torch==2.8.0 --base python:3.12-slim -t ghcr.io/acme/torch:2.8 --push",
             "cudalayer build --lock cudalayer.lock --push"},
            build};
}

}  // namespace cudalayer
