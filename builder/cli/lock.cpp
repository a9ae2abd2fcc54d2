#include "builder/cli/images.hpp"
#include "builder/cli/layer_table.hpp"
#include "builder/cli/output.hpp"
#include "layers/base/json.hpp"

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

int lock(const Invocation& run) {
    Lock lock{spec_path(run.arguments)};
    auto file = lock.spec.empty() ? fs::path("cudalayer.lock") : fs::path(lock.spec).replace_extension(".lock");
    if (run.arguments.has("output")) file = typed_path(run.arguments.text("output"));
    if (file == "-") throw Error("a lock is written to a file, not to standard output").usage();
    if (!is_replaceable(file)) {
        throw Error("{} exists and is not a cudalayer lock", file.string()).hint("choose another name with -o").usage();
    }
    if (lock.spec.empty() && !run.arguments.has("output") && fs::exists("cudalayer.toml")) {
        throw Error("cudalayer.lock belongs to cudalayer.toml")
            .hint("lock that spec, or name another file with -o")
            .usage();
    }
    if (!fs::is_directory(full_path(file).parent_path()))
        throw Error("the folder of {} does not exist", file.string()).usage();

    const auto jobs = jobs_of(run.arguments);
    const auto specs = lock.spec.empty() ? std::vector<ImageSpec>() : read_spec(lock.spec);
    for (std::size_t i = 0; i < specs.size(); ++i) {
        if (specs[i].request.settings({}) == jobs[i].spec.request.settings({}) && !run.arguments.has("tag")) continue;
        throw Error("an option, CUDA_COMPONENTS or CUDA_PLATFORM changes {}, so the lock would not fit it",
                    lock.spec.string())
            .hint("write the setting into the spec")
            .usage();
    }
    for (const auto& job : jobs) lock.images.push_back(job.resolve(run.services, Purpose::Build));
    for (auto& image : lock.images) {
        auto layers = build_image(run.services, image, {}, false).layers;
        std::vector<Strings> rows;
        for (const auto& layer : layers) {
            if (!layer.reason.empty()) rows.push_back({layer.label, human_size(layer.size), layer.reason});
        }
        if (!run.is_quiet()) print_message(image.default_tag + "\n" + columns(rows, "lr", "  "));
    }
    lock.write(file);
    print(run.wants_json() ? pretty({{"lock", file.string()}}) : file.string() + "\n");
    return 0;
}

}  // namespace

Command lock_command() {
    auto options = image_options();
    options.push_back({"output", "FILE", "The lock; by default the spec's name with .lock, or cudalayer.lock", 'o'});
    return {"lock",
            "Pin all that an image is made of, for build --lock",
            options,
            {"cudalayer lock cudalayer.toml", "cudalayer lock 12.8 --components runtime,cudnn -o cudalayer.lock"},
            lock};
}

}  // namespace cudalayer
