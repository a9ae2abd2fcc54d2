// The commands for a folder: install, uninstall, path and env.

#include "builder/cli/folder.hpp"

#include "builder/cli/output.hpp"
#include "builder/stages/driver/planning.hpp"
#include "builder/stages/install/environment.hpp"
#include "builder/stages/install/folder.hpp"
#include "layers/util/json.hpp"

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

void check_libraries_exist(const Contents::Entry& component, const fs::path& folder) {
    for (const auto& library : component.libraries) {
        if (fs::exists(folder / library)) continue;
        throw Error("{} of {} is missing", (folder / library).string(), component.name)
            .hint("the same `cudalayer install` again restores it");
    }
}

// The one platform of a lock that a folder is to hold, without the base.
ImagePlan folder_plan(ImagePlan image, const Arguments& arguments, const Contents* installed) {
    auto wanted = installed != nullptr ? installed->platform : native_platform();
    if (arguments.has("platform")) wanted = Platform::parse(arguments.text("platform")).plain();
    Strings offered;
    for (auto plan : image.platforms) {
        offered.push_back(plan.platform.str());
        if (plan.platform.plain() != wanted) continue;
        if (!plan.has_cuda()) throw Error("{} holds no CUDA", arguments.text("lock")).usage();
        plan.platform = wanted;
        std::erase_if(plan.layers, [](const PlannedLayer& layer) { return layer.role != Role::Component; });
        plan.base_facts.reset();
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
    if (!request.python.empty() && Version::parse(request.python).series() != venv->python())
        throw Error("Python {} is asked for, but the venv has {}", request.python, venv->python()).usage();
    if (request.python.empty() || venv->python_version() != venv->python()) request.python = venv->python_version();
    return request;
}

Job folder_job(const Invocation& run) {
    const auto jobs = jobs_of(run.arguments, Setting::Scope::Selection);
    if (jobs.size() > 1)
        throw Error("there are {} images, and a folder holds one", jobs.size()).hint("choose one with --image").usage();
    use_origins(run.services, jobs[0].spec);
    return jobs[0];
}

std::optional<Venv> named_venv(const Arguments& arguments) {
    return arguments.has("venv") ? std::optional(Venv(typed_path(arguments.text("venv")))) : std::nullopt;
}

ImagePlan resolve_job(const Invocation& run, const Job& job, const std::optional<Venv>& venv, const Contents* kept) {
    const auto& inputs = run.services.for_resolving;
    return job.locked ? folder_plan(reopen(inputs, job.locked->plan(), Purpose::Install), run.arguments, kept)
                      : resolve_folder(inputs, for_venv(job.spec.request, venv), kept);
}

// The folder as the user typed it, ready to be typed again.
std::string typed_prefix(const Arguments& arguments) {
    const auto typed = arguments.has("prefix") ? arguments.text("prefix") : prefix_of(arguments).string();
    if (on_windows) return contains(typed, ' ') ? '"' + typed + '"' : typed;
    return shell_word(typed);
}

int install_folder(const Invocation& run) {
    auto& services = run.services;
    const auto job = folder_job(run);
    const auto prefix = prefix_of(run.arguments);
    const auto venv = named_venv(run.arguments);

    Folder folder(prefix, run.arguments.has("exact"));
    const auto plan = resolve_job(run, job, venv, folder.kept());
    const auto unchanged =
        folder.install(plan, {services.index, services.book, services.settings.jobs, services.reporter, venv});

    const auto& locked = plan.platforms[0];
    std::vector<Strings> rows = {{"COMPONENT", "STATE", "WHY"}};
    Json versions;
    for (const auto& layer : locked.layers) {
        rows.push_back({layer.label(), unchanged.contains(layer.name) ? "unchanged" : "installed", layer.reason});
        versions[layer.name] = layer.version();
    }
    if (!run.is_quiet())
        print_message(columns(rows, "", "  ") +
                      fmt::format("`cudalayer env --prefix {}` prints the variables that make programs find it\n",
                                  printable(typed_prefix(run.arguments))));
    print(run.wants_json()
              ? pretty({{"prefix", prefix.string()}, {"cuda", locked.cuda.str()}, {"components", versions}})
              : prefix.string() + "\n");
    return 0;
}

int uninstall(const Invocation& run) {
    const auto prefix = prefix_of(run.arguments);
    const auto removed = Folder(prefix, true).uninstall(run.services.reporter);
    print(run.wants_json() ? pretty({{"prefix", prefix.string()}, {"files", removed}})
                           : fmt::format("removed {} files from {}\n", removed, printable(prefix.string())));
    return 0;
}

int path(const Invocation& run) {
    const auto prefix = prefix_of(run.arguments);
    const auto contents = installed_contents(run.arguments);
    if (run.arguments.has("COMPONENT")) {
        const auto& name = run.services.catalogue.component(lower(trim(run.arguments.text("COMPONENT")))).name;
        if (contents.find(name) == nullptr) {
            throw Error("{} is not in {}", name, prefix.string())
                .hint("`cudalayer install {} --components {} --prefix {}` adds it", contents.cuda.series(), name,
                      typed_prefix(run.arguments));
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
                             run.arguments.has("shell") ? lower(trim(run.arguments.text("shell"))) : usual,
                             run.services.reporter));
    return 0;
}

}  // namespace

int plan_folder(const Invocation& run) {
    const auto install_options = install_command().options;
    for (const auto& option : plan_command().options) {
        const auto is_it = [&](const Option& other) { return other.name == option.name; };
        if (run.arguments.has(option.name) && std::none_of(install_options.begin(), install_options.end(), is_it))
            throw Error("--{} is for an image, and --prefix plans a folder", option.name).usage();
    }
    const auto prefix = prefix_of(run.arguments);
    std::optional<Contents> kept;
    if (!run.arguments.has("exact") && fs::exists(prefix / Contents::file)) kept = read_contents(prefix);
    const auto plan =
        resolve_job(run, folder_job(run), named_venv(run.arguments), kept ? &*kept : nullptr).platforms[0];
    const auto in_place = components_in_place(prefix, plan);
    const auto download = download_size(plan, in_place, run.services.index);

    std::vector<Strings> rows = {{"COMPONENT", "WHEEL", "STATE", "WHY"}};
    Json components = Json::array();
    for (const auto& layer : plan.layers) {
        const auto& wheel = layer.part().wheel;
        const auto* state = in_place.contains(layer.name)       ? "installed"
                            : run.services.index.is_here(wheel) ? "at hand"
                                                                : "to download";
        rows.push_back({layer.label(), wheel.size > 0 ? human_size(wheel.size) : "unknown", state, layer.reason});
        components.push_back(
            {{"name", layer.name}, {"version", layer.version()}, {"why", layer.reason}, {"state", state}});
    }
    const Json result = {{"prefix", prefix.string()},
                         {"cuda", plan.cuda.str()},
                         {"platform", plan.platform.str()},
                         {"components", components},
                         {"download", download}};
    print(run.wants_json()
              ? pretty(Json::array({result}))
              : fmt::format("{}: CUDA {} for {}\n{}  {} to download\n", printable(prefix.string()), plan.cuda.str(),
                            plan.platform.str(), columns(rows, "lr", "  "), human_size(download)));
    return 0;
}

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
             "cudalayer install --for torch==2.8.0 --prefix ~/cuda --venv .venv"},
            install_folder,
            {"prefix", "components", "for", "with", "venv"}};
}

Command uninstall_command() {
    return {"uninstall",
            "Remove from a folder the files that install wrote",
            {{.name = "prefix", .value = "DIR", .help = "The folder", .required = true}},
            {"cudalayer uninstall --prefix ~/cuda"},
            uninstall};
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
          .help = "sh, fish, powershell, cmd, renviron or json",
          .choices = {"sh", "fish", "powershell", "cmd", "renviron", "json"}}},
        {"eval \"$(cudalayer env --prefix ~/cuda)\"", "cudalayer env --prefix ~/cuda --shell renviron >> ~/.Renviron"},
        env};
}

}  // namespace cudalayer
