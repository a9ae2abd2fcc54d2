#include "builder/cli/command.hpp"
#include "builder/cli/output.hpp"
#include "builder/model/spec/settings.hpp"
#include "builder/stages/resolve/toolkit_pins.hpp"
#include "layers/os/staging.hpp"

namespace cudalayer {
namespace {

int resolve(const Invocation& run) {
    const auto own = run.arguments.has("set") ? request_from({{"components", run.arguments.texts("set")}}) : Request();
    const auto toolkit = resolve_toolkit(run.services.for_resolving, run.arguments.text("VERSION"), own.components);
    const auto& folder = run.services.catalogue.files().folder();
    if (folder.empty()) {
        print(toolkit.text());
        return 0;
    }
    const auto file = folder / "toolkits" / (toolkit.name() + ".toml");
    fs::create_directories(file.parent_path());
    write_file(file, toolkit.text());
    print(file.string() + "\n");
    return 0;
}

}  // namespace

Command resolve_command() {
    return {"resolve",
            "Pin a toolkit from the index, into --specs or to standard output",
            {{.name = "VERSION",
              .help = "A toolkit such as 13.1, or its release",
              .required = true,
              .offers = Option::Offers::Toolkits},
             {"set", "LIST", "Versions for cuDNN, NCCL and the others that the toolkit does not name"}},
            {"cudalayer resolve 13.1 --set cudnn@9.17.1.4 --specs ./specs"},
            resolve};
}

}  // namespace cudalayer
