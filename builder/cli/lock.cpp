#include "builder/cli/jobs.hpp"
#include "builder/cli/layer_table.hpp"
#include "builder/cli/output.hpp"
#include "builder/model/project/project_layout.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t max_replaced_size = 64'000'000;

// A damaged lock may be replaced, since this is the command that mends it. So it is known by its lines.
bool is_replaceable(const fs::path& file) {
    if (!fs::exists(file)) return true;
    if (!fs::is_regular_file(file) || fs::file_size(file) > max_replaced_size) return false;
    Strings lines;
    try {
        lines = split(read_text(file, max_replaced_size), "\n");
    } catch (const Error& error) {
        if (error.kind() != Error::Kind::Usage) throw;
        return false;
    }
    if (lines.empty()) return true;
    const bool opens_right = lines[0].starts_with('{') || lines[0].starts_with("<<<<<<<");
    const auto text = join(lines, "");
    return opens_right && contains(text, "\"images\":") && contains(text, "\"config_recipe\":");
}

fs::path lock_path(const Arguments& arguments, const fs::path& spec) {
    auto file = spec.empty() ? fs::path("cudalayer.lock") : lock_of_spec(spec);
    if (arguments.has("output")) file = typed_path(arguments.text("output"));
    if (file == "-") throw Error("a lock is written to a file, not to standard output").usage();
    if (!is_replaceable(file))
        throw Error("{} exists and is not a cudalayer lock", file.string()).hint("choose another name with -o").usage();
    if (spec.empty() && !arguments.has("output") && fs::exists("cudalayer.toml"))
        throw Error("cudalayer.lock belongs to cudalayer.toml")
            .hint("lock that spec, or name another file with -o")
            .usage();
    if (!fs::is_directory(full_path(file).parent_path()))
        throw Error("the folder of {} does not exist", file.string()).usage();
    return file;
}

// False where an option or a variable changes what the spec asks for.
bool is_as_written(const fs::path& spec, const std::vector<Job>& jobs) {
    const auto written = spec.empty() ? std::vector<ImageSpec>() : read_spec(spec);
    return std::equal(written.begin(), written.end(), jobs.begin(), [](const ImageSpec& image, const Job& job) {
        return settings_of(image.request) == settings_of(job.spec.request) &&
               image.outputs.tags == job.spec.outputs.tags;
    });
}

std::string summary_of(const ImagePlan& image, const Layers& layers) {
    std::vector<Strings> rows;
    for (const auto& layer : layers) {
        const auto& info = layer->info();
        if (!info.reason.empty() && info.group.empty())
            rows.push_back({info.label, human_size(layer->size()), info.reason});
    }
    const auto packages = image.platforms[0].packages().size();
    const auto title = application_name(image.request).value_or(image.default_tag);
    return title + "\n" + columns(rows, "lr", "  ") + (packages == 0 ? "" : fmt::format("  packages: {}\n", packages));
}

int lock(const Invocation& run) {
    auto& services = run.services;
    Lock lock{spec_path(run.arguments)};
    const auto file = lock_path(run.arguments, lock.spec);
    const auto jobs = jobs_of(run.arguments, Setting::Scope::Names);
    if (!is_as_written(lock.spec, jobs)) {
        if (!is_pyproject(lock.spec) || jobs.size() > 1) {
            throw Error("an option, CUDA_COMPONENTS or CUDA_PLATFORM changes {}, so the lock would not fit it",
                        lock.spec.string())
                .hint("write the setting into the spec")
                .usage();
        }
        lock.project_settings = hash_of_settings(read_spec(lock.spec).at(0).request);
        lock.spec.clear();
    }
    for (const auto& job : jobs) warn_of_secrets(job.spec.request, file.string() + " and the image", services.reporter);
    const auto records = records_mode(run.arguments);
    if (records == Records::Trusted) adopt_lock(file, services.book);

    lock.images = lock_images(services, jobs, records, [&](const ImagePlan& image, const Layers& layers) {
        if (!run.is_quiet()) print_message(summary_of(image, layers));
    });
    lock.write(file);
    print(run.wants_json() ? pretty({{"lock", file.string()}}) : file.string() + "\n");
    return 0;
}

}  // namespace

Command lock_command() {
    auto options = setting_options(Setting::Scope::Names);
    options.push_back(repack_option());
    options.push_back({"output", "FILE", "The lock; by default the spec's name with .lock, or cudalayer.lock", 'o'});
    return {"lock",
            "Pin all that an image is made of",
            options,
            {"cudalayer lock cudalayer.toml", "cudalayer lock 12.8 --components runtime,cudnn -o cudalayer.lock"},
            lock};
}

}  // namespace cudalayer
