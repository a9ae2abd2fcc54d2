#include "builder/cli/jobs.hpp"

#include "builder/cli/output.hpp"
#include "builder/stages/resolve/lock_fit.hpp"
#include "layers/util/secrets.hpp"

namespace cudalayer {
namespace {

using Scope = Setting::Scope;

bool is_typed(const Arguments& arguments, const Setting& setting) {
    return arguments.has(setting.option.name) && (!setting.option.is_positional() || spec_path(arguments).empty());
}

void apply_options(const Arguments& arguments, Scope from, Scope to, ImageSpec& image) {
    for (const auto& setting : all_settings()) {
        if (setting.scope < from || setting.scope > to || !is_typed(arguments, setting)) continue;
        auto values = arguments.texts(setting.option.name);
        if (setting.shape == Setting::Shape::Switch) values = {setting.option_negates ? "false" : "true"};
        const auto name = setting.option.is_positional() ? setting.option.name : "--" + setting.option.name;
        with_context(name, [&] { setting.apply_option(image, values); });
    }
}

void apply_variables(ImageSpec& image) {
    for (const auto& setting : all_settings()) {
        const auto value = environment(setting.variable);
        if (trim(value).empty() || !setting.write(image.request, {}).empty()) continue;
        with_context(setting.variable, [&] { setting.apply(image, {value}, {}, setting.variable); });
    }
}

// No message shows a secret. The shell takes it from a variable of that name, and stops where there is none.
std::string variable_as_shell_word(const std::string& pair) {
    const auto [name, value] = split_once(pair, "=");
    if (!looks_like_secret(name, value)) return shell_word(pair);
    return fmt::format(R"({}"${{{}:?}}")", shell_word(name + "="), is_word(name, "_") ? name : "VALUE");
}

std::string lock_command_for(const Request& request) {
    std::string command = "cudalayer lock";
    auto settings = settings_of(request, ".");
    for (const auto& setting : all_settings()) {
        for (const auto& value : settings[setting.key]) {
            if (setting.has_option && !setting.option.is_positional()) command += " --" + setting.option.name;
            if (setting.shape == Setting::Shape::Switch) continue;
            command += " " + (setting.key == "env" ? variable_as_shell_word(value) : shell_word(value));
        }
    }
    return command;
}

Job locked_job(const Arguments& arguments, Scope scope, const Lock& lock, const fs::path& spec, ImageSpec wanted) {
    const fs::path file = arguments.text("lock");
    const auto locked = std::find_if(lock.images.begin(), lock.images.end(),
                                     [&](const LockedImage& image) { return image.plan().name == wanted.name; });
    const auto why_not = [&] {
        return locked == lock.images.end() ? "it lacks the image '" + wanted.name + "'"
                                           : why_lock_differs(wanted.request, locked->plan());
    };
    const bool is_an_options_fault = why_not().empty();
    const bool fits_spec = !spec.empty() && (!lock.spec.empty() || !is_pyproject(spec)) && is_an_options_fault;
    const auto before_options = wanted.request;
    apply_options(arguments, Scope::Selection, std::min(scope, Scope::Image), wanted);
    // A folder holds one platform, so there --platform chooses among the lock's.
    if (scope == Scope::Selection) wanted.request.platforms = before_options.platforms;
    if (why_not().empty()) return {wanted, *locked};
    // Options may add labels and variables to those of the lock.
    const auto with_additions = wanted;
    wanted.request.config.env = before_options.config.env;
    wanted.request.config.labels = before_options.config.labels;
    const auto why = why_not();
    if (why.empty()) return {with_additions, *locked};
    if (fits_spec) {
        throw Error("an option contradicts {}: {}", file.string(), why)
            .hint("change {} instead, and lock it again", spec.string())
            .usage();
    }
    const auto command = lock.spec.empty() && (spec.empty() || is_pyproject(spec))
                             ? lock_command_for(with_additions.request)
                             : "cudalayer lock " + shell_word(spec.string());
    const auto asked = spec.empty() || is_an_options_fault ? "what is asked for" : spec.string();
    throw Error("{} does not fit {}: {}", file.string(), asked, why)
        .hint("`{} -o {}` writes it again", command, shell_word(file.string()))
        .usage();
}

std::vector<Job> locked_jobs(const Arguments& arguments, Scope scope) {
    const auto lock = Lock::read(arguments.text("lock"));
    auto spec = spec_path(arguments);
    // A lock is enough by itself, so it may have travelled without its spec.
    if (spec.empty() && fs::exists(lock.spec)) spec = fs::proximate(lock.spec);
    std::vector<ImageSpec> wanted;
    wanted.reserve(lock.images.size());
    for (const auto& image : lock.images)
        wanted.push_back({image.plan().name, image.plan().request, {image.plan().tags}});
    // A project may have been locked with options, which need not be typed again.
    if (!spec.empty()) wanted = read_spec(spec, is_pyproject(spec) && lock.spec.empty() ? wanted[0] : ImageSpec());
    if (!spec.empty() && !lock.project_settings.empty() &&
        lock.project_settings == hash_of_settings(read_spec(spec).at(0).request)) {
        const auto project = wanted[0].request.project;
        if (project == lock.images[0].plan().request.project) wanted[0].request = lock.images[0].plan().request;
    }

    std::vector<Job> jobs;
    jobs.reserve(wanted.size());
    for (const auto& image : wanted) jobs.push_back(locked_job(arguments, scope, lock, spec, image));
    return jobs;
}

std::vector<Job> unlocked_jobs(const Arguments& arguments, Scope scope) {
    const auto spec = spec_path(arguments);
    std::vector<Job> jobs;
    for (auto& image : spec.empty() ? std::vector<ImageSpec>(1) : read_spec(spec)) {
        apply_options(arguments, Scope::Selection, std::min(scope, Scope::Image), image);
        apply_variables(image);
        jobs.push_back({.spec = image, .spec_file = spec});
    }
    return jobs;
}

// By its name, or else by its number.
Job chosen_job(const std::vector<Job>& jobs, const std::string& typed) {
    const auto wanted = lower(trim(typed));
    Strings names;
    for (const auto& job : jobs) {
        if (job.spec.name == wanted) return job;
        names.push_back(job.spec.name);
    }
    if (const auto number = parse_number(wanted); number && *number < jobs.size()) return jobs[*number];
    throw Error("there is no image '{}'", wanted)
        .hint("choose {}a number from 0 to {}", names[0].empty() ? "" : join(names) + " or ", names.size() - 1)
        .usage();
}

}  // namespace

Options setting_options(Scope scope) {
    Options options;
    for (const auto& setting : all_settings()) {
        if (setting.scope > scope || !setting.has_option) continue;
        options.push_back(setting.option);
        if (!setting.variable.empty()) options.back().help += "; also " + setting.variable;
    }
    return options;
}

Options lock_options() {
    return {{"lock", "FILE", "Take exactly what this lock holds"},
            {"image", "NAME", "One image of a spec or lock, by its name or its number from 0"}};
}

Option repack_option() { return {"repack", "", "Trust no layer record: pack every wheel again"}; }

Options build_options() {
    auto options = setting_options(Setting::Scope::Outputs);
    options.push_back({.name = "engine",
                       .value = "PROGRAM",
                       .help = "The engine for --load; by default docker, or else podman",
                       .choices = {"docker", "podman"}});
    for (const auto& option : lock_options()) options.push_back(option);
    options.insert(options.end(), {{"no-sbom", "", "Attach no SBOM to a pushed image"}, repack_option()});
    return options;
}

Records records_mode(const Arguments& arguments) {
    return arguments.has("repack") ? Records::Checked : Records::Trusted;
}

BuildOptions options_for_building(const Arguments& arguments) {
    return {.records = records_mode(arguments),
            .engine = arguments.text("engine"),
            .attaches_sbom = !arguments.has("no-sbom")};
}

fs::path spec_path(const Arguments& arguments) {
    const auto typed = arguments.text("VERSION");
    if (!typed.empty() && !Version::try_parse(typed) && fs::is_directory(typed_path(typed)) &&
        (plain_toolkit_name(typed) == typed || fs::exists(typed_path(typed) / "pyproject.toml"))) {
        return (typed_path(typed) / "pyproject.toml").lexically_normal();
    }
    if (lower(typed).ends_with(".lock"))
        throw Error("{} is a lock", typed).hint("pass it as --lock, or a Python one as --for or --install").usage();
    if (lower(typed).ends_with(".txt")) throw Error("{} is not a spec", typed).hint("pass it as --for").usage();
    return lower(typed).ends_with(".toml") ? typed : "";
}

std::vector<Job> jobs_of(const Arguments& arguments, Scope scope) {
    auto jobs = arguments.has("lock") ? locked_jobs(arguments, scope) : unlocked_jobs(arguments, scope);
    if (arguments.has("image")) jobs = {chosen_job(jobs, arguments.text("image"))};
    if (arguments.has("tag") && jobs.size() > 1)
        throw Error("--tag cannot name {} images", jobs.size()).hint("choose one with --image").usage();
    const auto& settings = all_settings();
    const bool names_an_output = std::any_of(settings.begin(), settings.end(), [&](const Setting& setting) {
        return setting.scope == Scope::Outputs && setting.scope <= scope && is_typed(arguments, setting);
    });
    for (auto& job : jobs) {
        // Outputs on the command line replace all of the spec's, so that trying a spec with -o never pushes.
        if (names_an_output) job.spec.outputs = {Strings(job.spec.outputs.tags)};
        apply_options(arguments, Scope::Origins, scope, job.spec);
    }
    return jobs;
}

}  // namespace cudalayer
