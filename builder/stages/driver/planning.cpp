#include "builder/stages/driver/planning.hpp"

#include "builder/model/project/project_layout.hpp"
#include "builder/stages/audit/summary.hpp"
#include "builder/stages/resolve/default_tag.hpp"
#include "builder/stages/resolve/lock_fit.hpp"
#include "layers/util/json.hpp"
#include "layers/util/secrets.hpp"

namespace cudalayer {
namespace {

// A first build has no earlier image, so whatever keeps one from being read is only a note.
void adopt_image(Services& services, const ImageName& name) try {
    auto& source = services.images.open(name);
    for (const auto& image : source.images()) {
        const auto inventory = read_inventory(source, image);
        if (!inventory) throw Error("it is not an application that cudalayer built");
        std::vector<Pin> components;
        if (const auto text = config_layer_file(source, image, cuda_root / Contents::file); !text.empty()) {
            for (const auto& component : Contents::parse(text).components) components.push_back(component.wheel);
        }
        services.book.adopt(*inventory, components, source.repository());
    }
} catch (const Error& error) {
    services.reporter.notice(fmt::format("--cache-from {} is not used: {}", name.str(), error.what()));
}

// Those whose pyproject.toml or uv.toml may name an index that the request needs.
std::set<fs::path> python_folders(const Request& request) {
    std::set<fs::path> folders;
    if (!request.project.empty()) {
        const Workspace workspace(code_root(request));
        folders.insert({request.project, workspace.root().folder()});
        for (const auto& [name, member] : workspace.members()) folders.insert(member.folder());
    }
    if (!request.install.empty()) folders.insert(request.install.parent_path());
    for (const auto& file : request.consumer_files) folders.insert(file.parent_path());
    return folders.empty() ? std::set<fs::path>{"."} : folders;
}

// A lock pins an image's inputs, and these are none of them. So CI can stamp its commit on a locked image.
void add_labels_and_variables(const ConfigOverrides& wanted, ImagePlan& locked) {
    auto& config = locked.request.config;
    if (config.env == wanted.env && config.labels == wanted.labels) return;
    config.env = wanted.env;
    config.labels = wanted.labels;
    locked.add_to_tag(Json{config.env, config.labels}.dump());
}

ImagePlan locked_plan(Services& services, const Job& job, const ImagePlan& locked, Purpose purpose) {
    auto image = reopen(services.for_resolving, locked, purpose);
    add_labels_and_variables(job.spec.request.config, image);
    return image;
}

std::string lock_command_for(const Job& job) {
    return "cudalayer lock " +
           shell_word((is_pyproject(job.spec_file) ? fs::proximate(job.spec.request.project) : job.spec_file)
                          .generic_string());
}

Lock lock_beside(const Job& job) {
    try {
        return Lock::read(lock_of_spec(job.spec_file));
    } catch (Error& error) {
        throw std::move(error).hint("`{}` writes it again, unless a newer cudalayer made it", lock_command_for(job));
    }
}

// The job's image in the lock beside it.
std::optional<ImagePlan> image_beside(Services& services, const Job& job, Records records) {
    if (job.spec_file.empty() || !fs::exists(lock_of_spec(job.spec_file))) return std::nullopt;
    std::optional<ImagePlan> found;
    for (const auto& image : lock_beside(job).images) {
        const auto& plan = image.plan();
        if (records == Records::Trusted) services.book.adopt(plan);
        if (plan.name == job.spec.name && plan.request.is_application() == job.spec.request.is_application())
            found = plan;
    }
    return found;
}

// Only the lock can say again what a loose --for chose. Any other image is resolved with the lock's pins, which also
// sees a wheel or a base of this machine that has changed.
bool is_taken_whole(Request wanted, const ImagePlan& locked) {
    wanted.config.env = locked.request.config.env;
    wanted.config.labels = locked.request.config.labels;
    if (wanted.platforms.empty()) wanted.platforms = {Platform::host()};
    const bool has_local_base = !wanted.base.is_built_in() && wanted.base.kind != ImageName::Kind::Registry;
    return !wanted.is_application() && !has_local_base && source_date().empty() &&
           why_lock_differs(wanted, locked).empty();
}

ImagePlan following(Services& services, const Job& job, const ImagePlan& followed, Purpose purpose) {
    if (is_taken_whole(job.spec.request, followed)) return locked_plan(services, job, followed, purpose);
    auto inputs = services.for_resolving;
    inputs.followed = &followed;
    auto image = resolve_image(inputs, job.spec, purpose);

    auto compared = followed;
    compared.request.config = image.request.config;
    if (const auto why = why_lock_differs(image, compared); !why.empty()) {
        services.reporter.notice(
            fmt::format("{} is followed only in part, since {}; `{}` with this build's options writes it again",
                        lock_of_spec(job.spec_file).filename().string(), why, lock_command_for(job)));
    }
    return image;
}

}  // namespace

fs::path lock_of_spec(const fs::path& spec) {
    return is_pyproject(spec) ? spec.parent_path() / "cudalayer.lock" : fs::path(spec).replace_extension(".lock");
}

void use_origins(Services& services, const ImageSpec& spec) {
    const auto& origins = spec.origins;
    for (const auto& folder : python_folders(spec.request)) services.index.use_logins_of(named_indexes(folder));
    services.index.use_wheel_folders(origins.wheel_folders);
    services.index.use_extra_indexes(origins.extra_indexes);
    if (services.settings.registry_mirror.value.empty())
        services.images.use_mirror({origins.registry_mirror, "the spec's registry-mirror"});
}

void adopt_lock(const fs::path& file, RecordBook& book) try {
    if (!fs::exists(file)) return;
    for (const auto& image : Lock::read(file).images) book.adopt(image.plan());
} catch (const Error&) {
    // Its records would only have saved work.
}

void warn_of_secrets(const Request& request, const std::string& holders, Reporter& reporter) {
    for (const auto& [name, value] : request.config.env) {
        if (!looks_like_secret(name, value)) continue;
        reporter.warning(
            fmt::format("the variable {} looks like a secret, and {} will hold its value as plain text; set it when "
                        "the container starts instead",
                        name, holders));
    }
}

ImagePlan plan_of(Services& services, const Job& job, Purpose purpose, Records records) {
    use_origins(services, job.spec);
    const auto followed = job.locked ? std::nullopt : image_beside(services, job, records);
    if (records == Records::Trusted) {
        for (const auto& image : job.spec.origins.earlier_images) adopt_image(services, image);
    }
    if (job.locked) return locked_plan(services, job, job.locked->plan(), purpose);
    return followed ? following(services, job, *followed, purpose)
                    : resolve_image(services.for_resolving, job.spec, purpose);
}

Collected plan_with_files(Services& services, const Job& job, Purpose purpose, Records records) {
    CollectInputs inputs{.book = records == Records::Trusted ? &services.book : nullptr,
                         .specs = services.catalogue.files(),
                         .cache = services.store.root(),
                         .threads = services.settings.jobs,
                         .bases = services.bases,
                         .wheels = services.for_layers.for_reading(),
                         .reporter = services.reporter};
    if (purpose == Purpose::Build) inputs.scratch = [&] { return services.store.scratch(); };
    for (const auto& folder : services.settings.find_links) inputs.wheel_folders.push_back(typed_path(folder.value));
    for (const auto& folder : job.spec.origins.wheel_folders) inputs.wheel_folders.emplace_back(folder.value);
    return collect_files(plan_of(services, job, purpose, records), inputs);
}

}  // namespace cudalayer
