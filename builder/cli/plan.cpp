#include "builder/cli/file_report.hpp"
#include "builder/cli/folder.hpp"
#include "builder/cli/jobs.hpp"
#include "builder/cli/layer_table.hpp"
#include "builder/cli/output.hpp"
#include "builder/model/project/project_layout.hpp"
#include "layers/util/json.hpp"
#include "layers/util/secrets.hpp"

namespace cudalayer {
namespace {

// Every wheel that an application's venv gets, NVIDIA's too.
Json wheels_of(const ImagePlan& image) {
    Json wheels = Json::array();
    for (const auto& plan : image.platforms) {
        for (const auto& part : plan.venv_parts(image.request)) {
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

// Plans are pasted into logs and reviews.
StringMap with_secrets_hidden(StringMap variables) {
    for (auto& [name, value] : variables) {
        if (looks_like_secret(name, value)) value = "***";
    }
    return variables;
}

// A user who is added has a number in the config.
std::string user_text(const ConfigSummary& config, const Request& request) {
    const auto& typed = request.config.user;
    if (!typed.empty() && typed != config.user) return fmt::format("{}, as {}", typed, config.user);
    return config.user.empty() ? "root" : config.user;
}

Strings writable_in(const Request& request) { return find_setting("writable").write(request, {}); }

std::string process_text(const ConfigSummary& config, const Request& request) {
    Strings words;
    for (const auto& word : config.command) words.push_back(shell_word(word));
    std::vector<Strings> rows = {{"command", words.empty() ? "none; --cmd sets one" : join(words, " ")},
                                 {"user", user_text(config, request)},
                                 {"folder", config.working_folder.empty() ? "/" : config.working_folder}};
    if (!request.writable.empty()) rows.push_back({"writable", join(writable_in(request))});
    std::string label = "variables";
    for (const auto& [name, value] : config.env)
        rows.push_back({std::exchange(label, ""), fmt::format("{}={}", name, value)});
    return "the container\n" + columns(rows, "", "  ");
}

// With --for, what was typed. Of an application, the packages that are skipped on any platform.
Strings skipped_in(const ImagePlan& image) {
    auto names = image.request.has_consumers() ? image.request.skipped : std::set<std::string>();
    for (const auto& plan : image.platforms) names.insert(plan.skipped.begin(), plan.skipped.end());
    return {names.begin(), names.end()};
}

// The projects that are installed from their folders.
Strings members_in(const ImagePlan& image) {
    const auto root = code_root(image.request);
    std::set<std::string> names;
    for (const auto& plan : image.platforms) {
        for (const auto& member : plan.members) names.insert(Pyproject(root / member.folder.str()).name());
    }
    names.erase("");
    return {names.begin(), names.end()};
}

// A plain image of CUDA has the same in every case, which docs/image.md gives.
bool has_own_process(const Request& request) {
    const auto& config = request.config;
    return request.is_application() || config.command || config.entrypoint || !config.user.empty() ||
           !config.env.empty() || !request.writable.empty();
}

std::string headline(const ImagePlan& image, const Strings& names, const Strings& platforms) {
    const auto& first = image.platforms[0];
    const auto cuda = !first.has_cuda() ? "no CUDA" : "CUDA " + first.cuda.str();
    const bool is_application = image.request.is_application();
    const auto support = image.with.empty() || is_application ? "" : ", with support for " + join(image.with, " and ");
    return fmt::format("{}: {}{} for {} on {}{}", join(names), is_application ? "an application with " : "", cuda,
                       join(platforms, " and "), image.request.base.str(), support);
}

// Prints the plan unless JSON is wanted, and returns that.
Json plan_image(const Invocation& run, const Job& job) {
    auto [image, reports, references, layers, config] =
        preview_image(run.services, job, options_for_building(run.arguments));

    Strings names;
    Strings platforms;
    for (const auto& name : references) names.push_back(name.familiar());
    for (const auto& locked : image.platforms) platforms.push_back(locked.platform.str());
    const auto wheels = wheels_of(image);
    config.env = with_secrets_hidden(config.env);
    for (auto& word : config.command) word = without_logins(word);

    if (!run.wants_json()) {
        print(printable(headline(image, names, platforms)) + "\n" + layer_table(layers, true) +
              package_list(versions_in(wheels)) + named_list("projects", members_in(image)) +
              named_list("skipped packages", skipped_in(image)));
        if (has_own_process(image.request)) print(process_text(config, image.request));
        for (const auto& report : reports) print(describe(report, run.is_verbose()));
        return {};
    }
    Json json = {{"tags", names},
                 {"cuda", image.platforms[0].cuda.str()},
                 {"platforms", platforms},
                 {"with", image.with},
                 {"layers", layer_json(layers)},
                 {"packages", wheels},
                 {"members", members_in(image)},
                 {"skipped", skipped_in(image)},
                 {"command", config.command},
                 {"user", config.user},
                 {"workdir", config.working_folder},
                 {"writable", writable_in(image.request)},
                 {"env", config.env}};
    add_to_json(reports, json);
    return json;
}

int plan(const Invocation& run) {
    if (run.arguments.has("prefix")) return plan_folder(run);
    if (run.arguments.has("exact")) throw Error("--exact is for a folder, which --prefix names").usage();
    Json results = Json::array();
    for (const auto& job : jobs_of(run.arguments, Setting::Scope::Outputs)) results.push_back(plan_image(run, job));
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
