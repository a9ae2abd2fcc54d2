#include "builder/cli/layer_table.hpp"
#include "builder/cli/output.hpp"
#include "builder/cli/targets.hpp"
#include "layers/base/json.hpp"

namespace cudalayer {
namespace {

int plan(const Invocation& run) {
    Json results = Json::array();
    for (const auto& job : jobs_of(run.arguments)) {
        auto image = job.resolve(run.services, Purpose::Plan);
        Targets targets(run.arguments, job.spec.outputs, image.default_tag);
        targets.push = targets.push && !run.arguments.has("offline");
        const auto layers = plan_image(run.services, image, targets.open(run.services));
        Strings names;
        Strings platforms;
        for (const auto& name : targets.names) names.push_back(name.familiar());
        for (const auto& locked : image.platforms) platforms.push_back(locked.platform.str());
        const auto cuda = image.platforms[0].cuda.str();
        results.push_back({{"tags", names},
                           {"cuda", cuda},
                           {"platforms", platforms},
                           {"with", image.with},
                           {"layers", layer_json(layers)}});
        if (run.wants_json()) continue;
        const auto glue = image.with.empty() ? "" : ", with glue for " + join(image.with, " and ");
        print(printable(fmt::format("{}: CUDA {} for {} on {}{}", join(names), cuda, join(platforms, " and "),
                                    image.request.base.str(), glue)) +
              "\n" + layer_table(layers, true));
    }
    if (run.wants_json()) print(pretty(results));
    return 0;
}

}  // namespace

Command plan_command() {
    return {"plan",
            "Show what build would put in an image, why, and what it would transfer",
            build_options(),
            {"cudalayer plan 12.8 --components runtime,cudnn", "cudalayer plan --for uv.lock --push"},
            plan};
}

}  // namespace cudalayer
