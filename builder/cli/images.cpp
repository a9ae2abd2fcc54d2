#include "builder/cli/images.hpp"

#include "layers/oci/reference.hpp"

namespace cudalayer {
namespace {

std::string shell_word(const std::string& word) { return is_word(word, "-_./:,@=+") ? word : shell_quoted(word); }

// Each option, and the spec's key for it.
StringMap keys() {
    return {{"components", "components"},
            {"for", "for"},
            {"with", "with"},
            {"base", "base"},
            {"platform", "platforms"},
            {"compression", "compression"},
            {"format", "format"},
            {"env", "env"},
            {"label", "labels"},
            {"user", "user"}};
}

void apply_typed(const Arguments& arguments, Request& request) {
    if (arguments.has("VERSION") && spec_path(arguments).empty()) request.set("cuda", arguments.texts("VERSION"), {});
    if (arguments.has("no-deps")) request.deps = false;
    for (const auto& [option, key] : keys()) {
        if (arguments.has(option))
            with_context("--" + option,
                         [&, &option = option, &key = key] { request.set(key, arguments.texts(option), {}); });
    }
}

std::string lock_command_for(const Request& request) {
    std::string command = "cudalayer lock";
    auto settings = request.settings(".");
    if (!request.cuda.empty()) command += " " + shell_word(request.cuda);
    if (!request.deps) command += " --no-deps";
    for (const auto& [option, key] : keys()) {
        // A variable's value may be a secret.
        for (const auto& value : settings[key])
            command += fmt::format(" --{} {}", option,
                                   shell_word(key == "env" ? split_once(value, "=").first + "=..." : value));
    }
    return command;
}

// Empty where the lock fits.
std::string misfit(Request wanted, const LockedImage& locked) {
    auto held = locked.request;
    for (auto* request : {&wanted, &held}) {
        for (const auto& platform : request->platforms.empty() ? locked.platforms : std::vector<LockedPlatform>())
            request->platforms.insert(platform.platform);
    }
    // A version may be spelled as the release, or be left to --for.
    if (const auto typed = Version::try_parse(wanted.cuda)) {
        const auto& cuda = locked.platforms[0].cuda;
        if (*typed == cuda || typed->str() == cuda.series()) wanted.cuda = held.cuda;
    }
    auto ours = wanted.settings({});
    auto theirs = held.settings({});
    for (const auto& each : theirs) ours[each.first];
    for (const auto& [key, values] : ours) {
        if (values != theirs[key]) return fmt::format("it was made with another '{}'", key);
    }
    const auto here = [](const fs::path& file) { return fs::exists(file); };
    const bool readable = std::all_of(held.consumer_files.begin(), held.consumer_files.end(), here);
    return readable && hash_of_inputs(held, locked.platforms) != locked.inputs ? "a --for file has changed" : "";
}

std::vector<Job> locked_jobs(const Arguments& arguments) {
    const fs::path file = arguments.text("lock");
    const auto lock = Lock::read(file);
    auto spec = spec_path(arguments);
    // A lock is enough by itself, so it may have travelled without its spec.
    if (spec.empty() && fs::exists(lock.spec)) spec = fs::proximate(lock.spec);
    std::vector<ImageSpec> specs;
    specs.reserve(lock.images.size());
    for (const auto& image : lock.images) specs.push_back({image.name, image.request, {image.tags}});
    if (!spec.empty()) specs = read_spec(spec);

    std::vector<Job> jobs;
    for (auto& wanted : specs) {
        const auto locked = std::find_if(lock.images.begin(), lock.images.end(),
                                         [&](const auto& image) { return image.name == wanted.name; });
        const bool spec_fits = spec.empty() || (locked != lock.images.end() && misfit(wanted.request, *locked).empty());
        apply_typed(arguments, wanted.request);
        const auto why =
            locked == lock.images.end() ? "it lacks the image '" + wanted.name + "'" : misfit(wanted.request, *locked);
        if (!why.empty() && spec_fits && !spec.empty()) {
            throw Error("an option contradicts {}: {}", file.string(), why)
                .hint("change {} instead, and lock it again", spec.string())
                .usage();
        }
        if (!why.empty()) {
            throw Error("{} does not fit {}: {}", file.string(), spec.empty() ? "what is asked for" : spec.string(),
                        why)
                .hint("`{} -o {}` writes it again",
                      spec.empty() ? lock_command_for(wanted.request) : "cudalayer lock " + shell_word(spec),
                      shell_word(file))
                .usage();
        }
        jobs.push_back({wanted, *locked});
    }
    return jobs;
}

}  // namespace

Options selection_options() {
    return {{"components", "LIST", "Such as runtime,cudnn@9.10.0.56 or the group devel; also CUDA_COMPONENTS", 'c'},
            {"no-deps", "", "Take only what is named"},
            {"for", "WHAT",
             "Take the CUDA that torch==2.8.0, jcuda==12.6.0 or a Python lock or requirements file needs; repeatable"},
            {"with", "LIST", "Glue for python or r"},
            {"platform", "LIST", "linux/amd64, linux/arm64, or for a folder windows-x64; also CUDA_PLATFORM"}};
}

Options image_options() {
    auto options = selection_options();
    options.insert(options.begin(), {"VERSION", "", "A toolkit such as 12.8, or a spec such as cudalayer.toml"});
    options.insert(
        options.end(),
        {{"base", "BASE", "minimal (the default), scratch, a registry reference, oci:DIR[:TAG] or archive:FILE"},
         {"compression", "KIND", "gzip (the default), zstd or zstd:LEVEL"},
         {"format", "KIND", "oci (the default) or docker"},
         {"env", "NAME=VALUE", "Set a variable in the image; repeatable"},
         {"label", "NAME=VALUE", "Set a label; repeatable"},
         {"user", "USER", "The user that the image runs as"},
         {"tag", "REF", "A name for the image; repeatable. By default cuda:TAG, and with --push $CUDALAYER_REPO:TAG",
          't'}});
    return options;
}

void apply_options(const Arguments& arguments, Request& request) {
    apply_typed(arguments, request);
    const auto fill = [&](const std::string& variable, const std::string& key, bool unset) {
        const auto value = environment(variable);
        if (!unset || trim(value).empty()) return;
        with_context(variable, [&] { request.set(key, {value}, {}); });
        request.sources[key] = variable;
    };
    fill("CUDA_COMPONENTS", "components", request.components.empty());
    fill("CUDA_PLATFORM", "platforms", request.platforms.empty());
}

LockedImage Job::resolve(Services& services, Purpose purpose) const {
    return locked ? *locked : resolve_image(services, spec, purpose);
}

fs::path spec_path(const Arguments& arguments) {
    const auto typed = arguments.text("VERSION");
    if (lower(typed).ends_with(".lock"))
        throw Error("{} is a lock", typed).hint("pass it as --lock, or a Python one as --for").usage();
    if (lower(typed).ends_with(".txt")) throw Error("{} is not a spec", typed).hint("pass it as --for").usage();
    return lower(typed).ends_with(".toml") ? typed : "";
}

std::vector<Job> jobs_of(const Arguments& arguments) {
    std::vector<Job> jobs;
    if (arguments.has("lock")) {
        jobs = locked_jobs(arguments);
    } else {
        const auto file = spec_path(arguments);
        for (auto& spec : file.empty() ? std::vector<ImageSpec>(1) : read_spec(file)) {
            apply_options(arguments, spec.request);
            jobs.push_back({spec});
        }
    }
    if (arguments.has("image")) {
        Strings names;
        names.reserve(jobs.size());
        for (const auto& job : jobs) names.push_back(job.spec.name);
        const auto wanted = lower(trim(arguments.text("image")));
        const auto index = contains(names, wanted) ? std::find(names.begin(), names.end(), wanted) - names.begin()
                                                   : parse_number(wanted).value_or(names.size());
        if (index >= names.size())
            throw Error("there is no image '{}'", wanted)
                .hint("choose {}a number from 0 to {}", names[0].empty() ? "" : join(names) + " or ", names.size() - 1)
                .usage();
        jobs = {jobs[index]};
    }
    if (arguments.has("tag") && jobs.size() > 1)
        throw Error("--tag cannot name {} images", jobs.size()).hint("choose one with --image").usage();
    if (arguments.has("tag")) jobs[0].spec.outputs.tags.clear();
    for (const auto& tag : arguments.texts("tag"))
        jobs[0].spec.outputs.tags.push_back(Reference::parse(tag).familiar());
    return jobs;
}

}  // namespace cudalayer
