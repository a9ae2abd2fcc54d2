#include "cli/layer_table.hpp"
#include "cli/output.hpp"
#include "cli/targets.hpp"
#include "layers/base/json.hpp"
#include "stages/seal/seal.hpp"

namespace cudalayer {
namespace {

std::vector<LayerReport> survey(Workbench& bench, const ImagePlan& image, const Targets& targets) {
    Layers layers;
    for (const auto& platform : image.platforms) {
        for (auto& layer : planned_layers(image, platform, bench.for_layers, Records::Trusted))
            layers.push_back(std::move(layer));
    }
    const auto destinations = targets.open(bench, image.platforms);
    return delivery_to(destinations, bench).survey(layers);
}

int plan(const Invocation& run) {
    Json results = Json::array();
    for (const auto& job : jobs_of(run.arguments, Setting::Scope::Places)) {
        const auto image = recall(job.plan(run.bench.for_resolving, Purpose::Plan), run.bench.book);
        Targets targets(run.arguments, job.spec.outputs, image.default_tag);
        targets.push = targets.push && !run.arguments.has("offline");
        const auto layers = survey(run.bench, image, targets);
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
