#include "builder/stages/driver/planning.hpp"

#include "builder/stages/audit/summary.hpp"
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
        services.book.adopt(*inventory, source.repository());
    }
} catch (const Error& error) {
    services.reporter.notice(fmt::format("--cache-from {} is not used: {}", name.str(), error.what()));
}

// Those whose pyproject.toml or uv.toml may name an index that the request needs.
std::set<fs::path> python_folders(const Request& request) {
    std::set<fs::path> folders;
    if (!request.project.empty()) folders.insert(request.project);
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

}  // namespace

void use_origins(Services& services, const ImageSpec& spec) {
    const auto& origins = spec.origins;
    for (const auto& folder : python_folders(spec.request)) services.index.use_logins_of(named_indexes(folder));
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
    if (records == Records::Trusted) {
        for (const auto& image : job.spec.origins.earlier_images) adopt_image(services, image);
        if (const auto& project = job.spec.request.project; !project.empty() && !job.locked)
            adopt_lock(project / "cudalayer.lock", services.book);
    }
    if (!job.locked) return resolve_image(services.for_resolving, job.spec, purpose);
    auto image = reopen(services.for_resolving, job.locked->plan(), purpose);
    add_labels_and_variables(job.spec.request.config, image);
    return image;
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
    return collect_files(plan_of(services, job, purpose, records), inputs);
}

}  // namespace cudalayer
