#include "builder/model/lock/lock.hpp"

#include "builder/model/lock/locked_platform.hpp"
#include "builder/model/spec/settings.hpp"
#include "layers/config/config_layer.hpp"
#include "layers/os/staging.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

constexpr int lock_format = 3;
constexpr std::uint64_t max_lock_size = 32'000'000;

Json write_image(const ImagePlan& image, const fs::path& folder) {
    Json platforms;
    for (const auto& plan : image.platforms) platforms[plan.platform.str()] = write_platform(plan, image.known);
    return {{"name", image.name},
            {"request", settings_of(image.request, folder)},
            {"inputs", image.inputs},
            {"with", image.with},
            {"default_tag", image.default_tag},
            {"tags", image.tags},
            {"config_recipe", config_recipe},
            {"platforms", platforms}};
}

void check_consumers(std::set<std::string> with) {
    for (const auto& consumer : consumers()) with.erase(consumer.name);
    if (!with.empty()) throw Error("its 'with' names what this cudalayer does not know").hint("upgrade cudalayer");
}

LockedImage read_image(const Json& json, const fs::path& folder) {
    version_in(json, "config_recipe", config_recipe);
    ImagePlan image{.name = json.at("name"),
                    .request = request_from(json.at("request").get<RequestSettings>(), folder),
                    .inputs = json.at("inputs"),
                    .with = json.at("with"),
                    .default_tag = json.at("default_tag"),
                    .tags = json.at("tags"),
                    .is_from_lock = true,
                    .notes = optional_field<Strings>(json, "notes")};
    check_consumers(image.with);

    std::set<Platform> held;
    for (const auto& [name, each] : json.at("platforms").items()) {
        auto plan = read_platform(each, Platform::parse(name), image);
        held.insert(plan.platform);
        image.platforms.push_back(std::move(plan));
    }
    if (held.empty() || (!image.request.platforms.empty() && held != image.request.platforms))
        throw Error("an image's platforms are not those of its request");
    return LockedImage(std::move(image));
}

}  // namespace

LockedImage::LockedImage(ImagePlan plan) : plan_(std::move(plan)) {
    const auto require = [](bool known, const std::string& what) {
        if (!known) throw Error("{} is not sealed", what);
    };
    for (const auto& platform : plan_.platforms) {
        for (const auto& layer : platform.layers) {
            if (const auto key = layer.key()) require(plan_.known.record(*key).has_value(), layer.label());
        }
        for (const auto& layer : platform.components())
            require(!layer.part().has_facts() || plan_.known.facts(layer.part().wheel) != nullptr,
                    layer.part().wheel.file);
    }
}

Lock Lock::read(const fs::path& file) try {
    const auto folder = full_path(file).parent_path();
    return read_json(file.string(), read_text(file, max_lock_size), [&](const Json& stored) {
        version_in(stored, "lock_format", lock_format);
        const auto json = migrate_lock(stored);
        Lock lock{.project_settings = optional_field<std::string>(json, "project_settings")};
        if (json.contains("spec")) lock.spec = full_path(folder / json.at("spec").get<std::string>());
        for (const auto& image : json.at("images")) lock.images.push_back(read_image(image, folder));
        if (lock.images.empty()) throw Error("it has no image");
        return lock;
    });
} catch (Error& error) {
    if (error.advice().empty()) error.set_hint("`cudalayer lock` writes a lock; a Python lock goes to --for");
    throw std::move(error).usage();
}

std::string hash_of_settings(const Request& request) {
    return Digest::of(Json(settings_of(request, request.project)).dump()).str();
}

void Lock::write(const fs::path& file) const {
    const auto folder = full_path(file).parent_path();
    Json json = {{"lock_format", lock_format}};
    if (!spec.empty()) json["spec"] = portable_path(full_path(spec), folder);
    if (!project_settings.empty()) json["project_settings"] = project_settings;
    for (const auto& image : images) json["images"].push_back(write_image(image.plan(), folder));
    write_file(file, pretty(json));
}

}  // namespace cudalayer
