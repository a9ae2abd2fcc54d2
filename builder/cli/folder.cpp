// The commands for a folder: install, path and env.

#include "builder/cli/images.hpp"
#include "builder/cli/output.hpp"
#include "builder/install/environment.hpp"
#include "builder/install/installer.hpp"
#include "layers/base/json.hpp"

namespace cudalayer {
namespace {

Option prefix_option() { return {"prefix", "DIR", "The installed folder; by default $CUDA_HOME, or /usr/local/cuda"}; }

fs::path prefix_of(const Arguments& arguments) {
    const auto typed = arguments.has("prefix") ? arguments.text("prefix") : environment("CUDA_HOME");
    if (typed.empty() && arguments.has("prefix")) throw Error("--prefix is empty").usage();
    return full_path(typed_path(typed.empty() ? "/" + cuda_root : typed));
}

// What the folder holds. Where no option named it, an error says what did.
Contents installed_contents(const Arguments& arguments) {
    const auto read = [&] { return read_contents(prefix_of(arguments)); };
    return arguments.has("prefix") || environment("CUDA_HOME").empty() ? read() : with_context("CUDA_HOME", read);
}

void check_libraries_exist(const Contents::Component& component, const fs::path& folder) {
    for (const auto& library : component.record.libraries) {
        if (fs::exists(folder / library)) continue;
        throw Error("{} of {} is missing", (folder / library).string(), component.name)
            .hint("the same `cudalayer install` again restores it");
    }
}

int install_folder(const Invocation& run) {
    Request request;
    if (const auto spec = spec_path(run.arguments); !spec.empty()) {
        const auto images = read_spec(spec);
        if (images.size() > 1)
            throw Error("{} has {} images, and a folder holds one", spec.string(), images.size())
                .hint("name a toolkit and --components, or a spec with one image")
                .usage();
        request = images[0].request;
    }
    apply_options(run.arguments, request);
    const auto prefix = prefix_of(run.arguments);
    const auto installed = install(run.services, request, prefix, run.arguments.has("exact"));
    const auto& locked = installed.image.platforms[0];
    std::vector<Strings> rows;
    Json versions;
    for (const auto& layer : locked.layers) {
        rows.push_back({layer.label(), installed.unchanged.contains(layer.recipe.component) ? "unchanged" : "installed",
                        layer.reason});
        versions[layer.recipe.component] = layer.version();
    }
    if (!run.is_quiet())
        print_message(columns(rows, "", "  ") +
                      "`cudalayer env --prefix DIR` prints the variables that make programs find it\n");
    print(run.wants_json()
              ? pretty({{"prefix", prefix.string()}, {"cuda", locked.cuda.str()}, {"components", versions}})
              : prefix.string() + "\n");
    return 0;
}

int path(const Invocation& run) {
    const auto prefix = prefix_of(run.arguments);
    const auto contents = installed_contents(run.arguments);
    if (run.arguments.has("COMPONENT")) {
        const auto& name = run.services.catalogue.component(lower(trim(run.arguments.text("COMPONENT")))).name;
        if (contents.find(name) == nullptr) {
            throw Error("{} is not in {}", name, prefix.string())
                .hint("`cudalayer install {} --components {} --prefix DIR` adds it", contents.cuda.series(), name);
        }
        check_libraries_exist(*contents.find(name), folder_of(contents, prefix, "lib"));
    }
    const auto folder = folder_of(contents, prefix, lower(trim(run.arguments.text("KIND")))).string();
    print(run.wants_json() ? pretty(folder) : folder + "\n");
    return 0;
}

int env(const Invocation& run) {
    const auto prefix = prefix_of(run.arguments);
    const auto contents = installed_contents(run.arguments);
    const auto* usual = run.wants_json() ? "json" : contents.platform.is_windows() ? "powershell" : "sh";
    print(environment_script(contents, prefix,
                             run.arguments.has("shell") ? lower(trim(run.arguments.text("shell"))) : usual));
    return 0;
}

}  // namespace

Command install_command() {
    auto options = selection_options();
    options.insert(options.begin(),
                   {{"VERSION", "", "A toolkit such as 12.8, or a spec"}, {"prefix", "DIR", "The folder", 0, true}});
    options.push_back({"exact", "", "Remove the components that are not asked for"});
    return {"install",
            "Lay out the same tree in a folder",
            options,
            {"cudalayer install 12.8 --prefix ~/cuda --with r",
             "cudalayer install 12.8 --components runtime,cudnn --platform windows-x64 --prefix /mnt/c/cuda"},
            install_folder};
}

Command path_command() {
    return {"path",
            "Print a folder of an install",
            {{"KIND", "", "lib, include, bin or root", 0, true},
             {"COMPONENT", "", "Fail unless this one is installed"},
             prefix_option()},
            {"cudalayer path include cudnn --prefix ~/cuda"},
            path};
}

Command env_command() {
    return {
        "env",
        "Print the variables that make programs find an install",
        {prefix_option(), {"shell", "KIND", "sh, fish, powershell, renviron or json"}},
        {"eval \"$(cudalayer env --prefix ~/cuda)\"", "cudalayer env --prefix ~/cuda --shell renviron >> ~/.Renviron"},
        env};
}

}  // namespace cudalayer
