#include "builder/cli/file_report.hpp"
#include "builder/cli/jobs.hpp"
#include "builder/cli/layer_table.hpp"
#include "builder/cli/output.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

// Prints the result unless JSON is wanted, and returns that.
Json show_image(const Invocation& run, const BuiltImage& image) {
    const auto path = image.targets.path.string();
    if (!run.is_quiet())
        print_message(layer_table(image.layers, false) + (path.empty() ? "" : "wrote " + printable(path) + "\n"));
    Strings names;
    for (const auto& name : image.targets.names) {
        names.push_back(name.familiar());
        if (!run.wants_json()) print(fmt::format("{}@{}\n", name.familiar(), image.digest.str()));
    }
    return {{"tags", names}, {"digest", image.digest}, {"output", path}, {"layers", layer_json(image.layers)}};
}

int build(const Invocation& run) {
    Json results = Json::array();
    const BuildEvents events{
        .on_files = [&](const FileReport& report) { announce(report, run.is_verbose(), run.services.reporter); },
        .on_built = [&](const BuiltImage& image) { results.push_back(show_image(run, image)); }};
    build_images(run.services, jobs_of(run.arguments, Setting::Scope::Outputs), options_for_building(run.arguments),
                 events);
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
