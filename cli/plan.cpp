#include "cli/folder.hpp"
#include "cli/layer_table.hpp"
#include "cli/output.hpp"
#include "cli/planning.hpp"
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

// Every wheel that an application's venv gets, NVIDIA's too.
Json wheels_of(const ImagePlan& image) {
    Json wheels = Json::array();
    for (const auto& plan : image.platforms) {
        auto parts = plan.packages();
        for (const auto& layer : plan.layers) {
            if (image.request.is_application() && layer.is_linked) parts.push_back(layer.part());
        }
        for (const auto& part : parts) {
            const auto name = WheelName::parse(part.wheel.file);
            wheels.push_back({{"platform", plan.platform.str()},
                              {"name", name.project},
                              {"version", name.version.str()},
                              {"file", part.wheel.file}});
        }
    }
    return wheels;
}

// Where platforms differ, with each of its versions.
StringMap versions_in(const Json& wheels) {
    std::map<std::string, std::set<std::string>> found;
    for (const auto& wheel : wheels) found[wheel.at("name")].insert(wheel.at("version").get<std::string>());
    StringMap versions;
    for (const auto& [name, all] : found) versions[name] = join(all, " or ");
    return versions;
}

// From the project's folder.
Strings project_paths(const ImagePlan& image) {
    const auto& plan = image.platforms[0];
    std::set<std::string> paths;
    for (const auto& layer : plan.file_layers) {
        if (!layer.name.starts_with("project")) continue;
        const auto root = plan.base.facts.value().real_folder(project_root);
        for (const auto& [path, file] : layer.files) {
            const bool is_copied = !file.source.empty() || file.node.kind == Node::Kind::Link;
            if (is_copied) paths.insert(path.seen_from(root));
        }
    }
    return {paths.begin(), paths.end()};
}

std::string headline(const ImagePlan& image, const Strings& names, const Strings& platforms) {
    const auto& first = image.platforms[0];
    const auto cuda = first.layers.empty() ? "no CUDA" : "CUDA " + first.cuda.str();
    const bool is_application = image.request.is_application();
    const auto support = image.with.empty() || is_application ? "" : ", with support for " + join(image.with, " and ");
    return fmt::format("{}: {}{} for {} on {}{}", join(names), is_application ? "an application with " : "", cuda,
                       join(platforms, " and "), image.request.base.str(), support);
}

int plan(const Invocation& run) {
    if (run.arguments.has("prefix")) return plan_folder(run);
    if (run.arguments.has("exact")) throw Error("--exact is for a folder, which --prefix names").usage();
    Json results = Json::array();
    for (const auto& job : jobs_of(run.arguments, Setting::Scope::Places)) {
        const auto image = recall(plan_with_files(run, job, Purpose::Plan), run.bench.book);
        Targets targets(run.arguments, job.spec.outputs, image.default_tag);
        targets.push = targets.push && !run.arguments.has("offline");
        const auto layers = survey(run.bench, image, targets);

        Strings names;
        Strings platforms;
        for (const auto& name : targets.names) names.push_back(name.familiar());
        for (const auto& locked : image.platforms) platforms.push_back(locked.platform.str());
        const auto wheels = wheels_of(image);
        const auto files = project_paths(image);
        results.push_back({{"tags", names},
                           {"cuda", image.platforms[0].cuda.str()},
                           {"platforms", platforms},
                           {"with", image.with},
                           {"layers", layer_json(layers)},
                           {"packages", wheels},
                           {"files", files}});
        if (run.wants_json()) continue;
        print(printable(headline(image, names, platforms)) + "\n" + layer_table(layers, true) +
              package_list(versions_in(wheels)) + named_list("the project's files", files));
    }
    if (run.wants_json()) print(pretty(results));
    return 0;
}

}  // namespace

Command plan_command() {
    auto options = build_options();
    options.push_back({"prefix", "DIR", "Show what install would do in this folder"});
    options.push_back({"exact", "", "With --prefix: as install --exact"});
    return {"plan",
            "Show what build or install would put in, why, and what it would transfer",
            options,
            {"cudalayer plan 12.8 --components runtime,cudnn", "cudalayer plan . --push",
             "cudalayer plan 12.8 --prefix ~/cuda"},
            plan,
            {"components", "for", "base", "push", "prefix"}};
}

}  // namespace cudalayer
