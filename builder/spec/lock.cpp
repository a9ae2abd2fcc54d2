#include "builder/spec/lock.hpp"

#include "layers/base/json.hpp"
#include "layers/os/staging.hpp"
#include "layers/rootfs/config_layer.hpp"

namespace cudalayer {
namespace {

constexpr int lock_format = 1;
constexpr std::uint64_t max_lock_size = 32'000'000;

void check_version(const Json& json, const char* key, int known) {
    if (json.at(key) == known) return;
    throw Error("its {} is {}, and this cudalayer knows only {}", key, json.at(key).dump(), known)
        .hint("upgrade cudalayer, or write the lock again with `cudalayer lock`");
}

Json write_platform(const LockedPlatform& locked) {
    Json base = Json::object();
    if (locked.base.digest) base["digest"] = *locked.base.digest;
    if (!locked.base.packages.empty()) base["packages"] = locked.base.packages;
    if (locked.base.record) base["record"] = *locked.base.record;
    if (locked.base.facts) base["facts"] = *locked.base.facts;
    Json layers = Json::array();
    for (const auto& layer : locked.layers) {
        layers.push_back({{"component", layer.recipe.component},
                          {"recipe", {{"exclude", layer.recipe.exclude}, {"driver_stub", layer.recipe.driver_stub}}},
                          {"wheel", layer.wheel},
                          {"why", layer.reason}});
        if (layer.record) layers.back()["record"] = *layer.record;
    }
    return {{"cuda", locked.cuda.str()}, {"created", locked.created}, {"base", base}, {"layers", layers}};
}

LockedBase read_base(const Json& json, const ImageName& name) {
    LockedBase base;
    if (name.kind == ImageName::Kind::Scratch) return base;
    base.facts = json.at("facts").get<BaseFacts>();
    if (name.kind == ImageName::Kind::Minimal) {
        base.packages = json.at("packages");
        base.record = json.at("record").get<LayerRecord>();
    } else {
        base.digest = json.at("digest").get<Digest>();
    }
    return base;
}

LockedPlatform read_platform(const Platform& platform, const Json& json, const Request& request) {
    LockedPlatform locked{platform, Version::parse(json.at("cuda").get<std::string>()), json.at("created"),
                          read_base(json.at("base"), request.base)};
    for (const auto& layer : json.at("layers")) {
        const Recipe recipe{lower(trim(layer.at("component").get<std::string>())), layer.at("recipe").at("exclude"),
                            layer.at("recipe").at("driver_stub"), platform};
        if (!is_word(recipe.component, "_")) throw Error("'{}' is not a component's name", recipe.component);
        const Pin wheel = layer.at("wheel");
        if (!WheelName::parse(wheel.file).glibc_level(platform))
            throw Error("{} is not for {}", wheel.file, platform.str());
        locked.layers.push_back({recipe, wheel, layer.at("why"), layer.at("record").get<LayerRecord>()});
    }
    if (locked.layers.empty()) throw Error("{} has no layers", platform.str());
    return locked;
}

LockedImage read_image(const Json& json, const fs::path& folder) {
    check_version(json, "config_recipe", config_recipe);
    LockedImage image{.name = json.at("name"),
                      .inputs = json.at("inputs"),
                      .default_tag = json.at("default_tag"),
                      .tags = json.at("tags")};
    for (const auto& [key, values] : json.at("request").items()) image.request.set(key, values, folder);
    Request glue;
    glue.set("with", json.at("with"), folder);
    image.with = glue.with;
    for (const auto& [name, platform] : json.at("platforms").items()) {
        image.platforms.push_back(read_platform(Platform::parse(name), platform, image.request));
    }
    std::set<Platform> held;
    for (const auto& locked : image.platforms) held.insert(locked.platform);
    if (held.empty() || (!image.request.platforms.empty() && held != image.request.platforms)) {
        throw Error("an image's platforms are not those of its request");
    }
    return image;
}

}  // namespace

Contents contents_of(const LockedImage& image, const LockedPlatform& locked) {
    Contents contents{.cuda = locked.cuda, .platform = locked.platform, .with = image.with};
    for (const auto& layer : locked.layers) {
        if (!layer.record) throw Error("{} has not been packed", layer.label());
        contents.components.push_back({layer.recipe.component, layer.wheel, *layer.record, layer.recipe.driver_stub});
    }
    if (locked.base.facts) contents.system = locked.base.facts->packages;
    return contents;
}

Lock Lock::read(const fs::path& file) try {
    const auto folder = full_path(file).parent_path();
    return read_json(file.string(), read_text(file, max_lock_size), [&](const Json& json) {
        check_version(json, "lock_format", lock_format);
        Lock lock;
        if (json.contains("spec")) lock.spec = full_path(folder / json.at("spec").get<std::string>());
        for (const auto& image : json.at("images")) lock.images.push_back(read_image(image, folder));
        if (lock.images.empty()) throw Error("it has no image");
        return lock;
    });
} catch (Error& error) {
    if (error.advice().empty())
        throw std::move(error).hint("`cudalayer lock` writes a lock; a Python lock goes to --for").usage();
    throw std::move(error).usage();
}

void Lock::write(const fs::path& file) const {
    const auto folder = full_path(file).parent_path();
    Json json = {{"lock_format", lock_format}};
    if (!spec.empty()) json["spec"] = full_path(spec).lexically_proximate(folder).string();
    for (const auto& image : images) {
        Json platforms;
        for (const auto& locked : image.platforms) platforms[locked.platform.str()] = write_platform(locked);
        json["images"].push_back({{"name", image.name},
                                  {"request", image.request.settings(folder)},
                                  {"inputs", image.inputs},
                                  {"with", image.with},
                                  {"default_tag", image.default_tag},
                                  {"tags", image.tags},
                                  {"config_recipe", config_recipe},
                                  {"platforms", platforms}});
    }
    write_file(file, pretty(json));
}

}  // namespace cudalayer
