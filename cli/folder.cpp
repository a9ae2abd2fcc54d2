// The commands for a folder: install, path and env.

#include "stages/install/folder.hpp"

#include "cli/output.hpp"
#include "cli/planning.hpp"
#include "layers/base/json.hpp"
#include "stages/install/environment.hpp"

namespace cudalayer {
namespace {

Option prefix_option() { return {"prefix", "DIR", "The installed folder; by default $CUDA_HOME, or /usr/local/cuda"}; }

fs::path prefix_of(const Arguments& arguments) {
    const auto typed = arguments.has("prefix") ? arguments.text("prefix") : environment("CUDA_HOME");
    if (typed.empty() && arguments.has("prefix")) throw Error("--prefix is empty").usage();
    return full_path(typed_path(typed.empty() ? cuda_root.absolute() : typed));
}

// What the folder holds. Where no option named it, an error says what did.
Contents installed_contents(const Arguments& arguments) {
    const auto read = [&] { return read_contents(prefix_of(arguments)); };
    return arguments.has("prefix") || environment("CUDA_HOME").empty() ? read() : with_context("CUDA_HOME", read);
}

void check_libraries_exist(const Contents::Component& component, const fs::path& folder) {
    for (const auto& library : component.libraries) {
        if (fs::exists(folder / library)) continue;
        throw Error("{} of {} is missing", (folder / library).string(), component.name)
            .hint("the same `cudalayer install` again restores it");
    }
}

// The one platform of a lock that a folder is to hold, without the base.
ImagePlan folder_plan(ImagePlan image, const Arguments& arguments, const Contents* installed) {
    auto wanted = installed != nullptr ? installed->platform : Platform::host();
    if (arguments.has("platform")) wanted = Platform::parse(arguments.text("platform")).plain();
    Strings offered;
    for (auto plan : image.platforms) {
        offered.push_back(plan.platform.str());
        if (plan.platform.plain() != wanted) continue;
        if (plan.layers.empty()) throw Error("{} holds no CUDA", arguments.text("lock")).usage();
        plan.platform = wanted;
        plan.package_layers.clear();
        plan.base = {};
        image.platforms = {plan};
        return image;
    }
    throw Error("{} is for {}, not for {}", arguments.text("lock"), join(offered), wanted.str())
        .hint("choose one with --platform, or add this one to the spec and lock it again")
        .usage();
}

// Markers are judged for the venv's Python.
Request for_venv(Request request, const std::optional<Venv>& venv) {
    if (!venv) return request;
    if (!request.python.empty() && request.python != venv->python())
        throw Error("Python {} is asked for, but the venv has {}", request.python, venv->python()).usage();
    request.python = venv->python();
    return request;
}

int install_folder(const Invocation& run) {
    auto& bench = run.bench;
    const auto jobs = jobs_of(run.arguments, Setting::Scope::Selection);
    if (jobs.size() > 1)
        throw Error("there are {} images, and a folder holds one", jobs.size()).hint("choose one with --image").usage();
    use_origins(bench, jobs[0].spec.origins);
    const auto prefix = prefix_of(run.arguments);
    std::optional<Venv> venv;
    if (run.arguments.has("venv")) venv.emplace(typed_path(run.arguments.text("venv")));

    Folder folder(prefix, run.arguments.has("exact"));
    const auto plan = jobs[0].locked
                          ? folder_plan(reopen(bench.for_resolving, jobs[0].locked->plan(), Purpose::Install),
                                        run.arguments, folder.kept())
                          : resolve_folder(bench.for_resolving, for_venv(jobs[0].spec.request, venv), folder.kept());
    const auto unchanged = folder.install(plan, {bench.index, bench.book, bench.settings.jobs, bench.reporter, venv});

    const auto& locked = plan.platforms[0];
    std::vector<Strings> rows;
    Json versions;
    for (const auto& layer : locked.layers) {
        rows.push_back({layer.label(), unchanged.contains(layer.component) ? "unchanged" : "installed", layer.reason});
        versions[layer.component] = layer.version();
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
        const auto& name = run.bench.catalogue.component(lower(trim(run.arguments.text("COMPONENT")))).name;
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
    auto options = setting_options(Setting::Scope::Selection);
    options.insert(options.begin() + 1, {.name = "prefix", .value = "DIR", .help = "The folder", .required = true});
    for (const auto& option : lock_options()) options.push_back(option);
    options.push_back({"venv", "DIR", "Install the folder's wheels in this venv, as links"});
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
            {{.name = "KIND",
              .help = "lib, include, bin or root",
              .required = true,
              .choices = {"lib", "include", "bin", "root"}},
             {.name = "COMPONENT", .help = "Fail unless this one is installed", .offers = Option::Offers::Components},
             prefix_option()},
            {"cudalayer path include cudnn --prefix ~/cuda"},
            path};
}

Command env_command() {
    return {
        "env",
        "Print the variables that make programs find an install",
        {prefix_option(),
         {.name = "shell",
          .value = "KIND",
          .help = "sh, fish, powershell, renviron or json",
          .choices = {"sh", "fish", "powershell", "renviron", "json"}}},
        {"eval \"$(cudalayer env --prefix ~/cuda)\"", "cudalayer env --prefix ~/cuda --shell renviron >> ~/.Renviron"},
        env};
}

}  // namespace cudalayer
