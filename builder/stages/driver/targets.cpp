#include "builder/stages/driver/targets.hpp"

#include "builder/model/project/project_layout.hpp"

namespace cudalayer {
namespace {

// An application gets a repository of its own, since more people may pull the shared one than may read its sources.
Reference default_name(const Request& request, bool push, const std::string& tag) {
    const auto application = application_name(request);
    if (!push) return Reference::parse(application.value_or("cuda") + ":" + tag);
    std::string repository(trim(environment("CUDALAYER_REPO")));
    if (repository.ends_with('/')) repository.pop_back();
    if (repository.empty()) {
        throw Error("--push has nowhere to push to")
            .hint("set CUDALAYER_REPO=registry.example.com/team/cuda, or pass --tag")
            .usage();
    }
    // In a host alone, the colon is a port's.
    const bool is_host_alone = application && !contains(repository, '/');
    if (!is_host_alone && contains(name_of(repository), ':')) {
        throw Error("CUDALAYER_REPO must be a registry and a repository, with no tag")
            .hint("write it like registry.example.com/team/cuda")
            .usage();
    }
    if (application) repository += "/" + *application;
    auto name = with_context("CUDALAYER_REPO", [&] { return Reference::parse(repository); });
    name.tag = tag;
    return name;
}

Platform loaded_platform(const std::vector<PlatformPlan>& platforms) {
    for (const auto& plan : platforms) {
        if (plan.platform.plain() == Platform::host()) return plan.platform;
    }
    return platforms.empty() ? Platform::host() : platforms[0].platform;
}

}  // namespace

Delivery delivery_to(const Destinations& destinations, Services& services) {
    return {destinations, services.settings.jobs, [&] { return services.store.scratch(); }, services.reporter};
}

Targets::Targets(const ImageSpec& spec, std::string named_engine, const std::string& default_tag)
    : push(spec.outputs.push),
      load(spec.outputs.load),
      engine(std::move(named_engine)),
      path(spec.outputs.path),
      path_is_default(!push && !load && path.empty()) {
    if (!load && !engine.empty()) throw Error("--engine is for --load").usage();
    for (const auto& tag : spec.outputs.tags) {
        const auto name = Reference::parse(tag);
        if (name.digest)
            throw Error("the tag {} has a digest", tag).hint("an image's digest comes from its content").usage();
        if (!contains(names, name)) names.push_back(name);
    }
    if (names.empty()) names.push_back(default_name(spec.request, push, default_tag));
    if (path_is_default) path = fmt::format("{}-{}.tar", name_of(names[0].repository), names[0].tag);
}

// They commit in this order, so a tag moves only when all else went well.
Destinations Targets::open(Services& services, const std::vector<PlatformPlan>& platforms) const {
    Destinations destinations;
    if (!path.empty()) {
        destinations.push_back(is_archive() ? archive_destination(path, names) : layout_destination(path, names));
    }
    if (load)
        destinations.push_back(engine_destination(engine, names, loaded_platform(platforms), services.store.scratch()));
    std::map<std::string, Names> repositories;
    for (const auto& name : push ? names : Names()) repositories[name.name()].push_back(name);
    for (const auto& each : repositories) {
        destinations.push_back(registry_destination(each.second, services.store, services.client));
    }
    return destinations;
}

}  // namespace cudalayer
