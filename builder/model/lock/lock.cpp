#include "builder/model/lock/lock.hpp"

#include "builder/model/spec/settings.hpp"
#include "layers/config/config_layer.hpp"
#include "layers/os/staging.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

constexpr int lock_format = 2;
constexpr std::uint64_t max_lock_size = 32'000'000;

int version_in(const Json& json, const char* key, int newest) {
    const auto& version = json.at(key);
    if (version.is_number_integer() && version >= 1 && version <= newest) return version;
    throw Error("its {} is {}, and this cudalayer knows up to {}", key, version.dump(), newest)
        .hint("upgrade cudalayer, or write the lock again with `cudalayer lock`");
}

// Shows a record that was edited or badly merged. With seams, no one would compute its diff ID again.
std::string check_of(const Digest& key, const LayerRecord& record) {
    return Digest::of(key.hex() + Json(record).dump()).brief();
}

Json write_record(const Findings& known, const Digest& key) {
    Json json = known.records.at(key);
    json["check"] = check_of(key, known.records.at(key));
    return json;
}

void read_record(const Json& json, const Digest& key, Findings& known) {
    const auto& record = known.records[key] = json.get<LayerRecord>();
    if (json.contains("check") && json.at("check") != check_of(key, record)) known.edited.insert(key);
}

// Only the seams that this layer uses, so that the lock does not depend on what else the cache has seen.
WheelFacts facts_for(const LayerPlan& layer, const Part& part, WheelFacts facts) {
    std::erase_if(facts.seams, [&](const auto& seam) {
        return layer.compression.is_zstd() || matches_any(name_of(seam.first), part.exclude);
    });
    return facts;
}

Json write_layer(const PlannedLayer& layer, const Findings& known) {
    Json parts = Json::array();
    for (const auto& part : layer.plan.parts) {
        parts.push_back(part_to_json(part));
        if (!part.is_driver_stub()) parts.back()["facts"] = facts_for(layer.plan, part, *known.facts(part.wheel));
    }
    Json json = {{"component", layer.component},
                 {"why", layer.reason},
                 {"format", layer.plan.format},
                 {"parts", parts},
                 {"record", write_record(known, layer.plan.key())}};
    if (!layer.is_linked) json["linked"] = false;
    return json;
}

void write_application(const PlatformPlan& plan, const Findings& known, Json& json) {
    for (const auto& layer : plan.package_layers) {
        Json parts = Json::array();
        for (const auto& part : layer.plan.parts) parts.push_back(part_to_json(part));
        json["package_layers"].push_back({{"name", layer.name},
                                          {"format", layer.plan.format},
                                          {"parts", parts},
                                          {"record", write_record(known, layer.plan.key())}});
    }
    for (const auto& member : plan.members)
        json["members"].push_back({{"folder", member.folder}, {"version", member.version}});
}

void read_application(const Json& json, PlatformPlan& plan, ImagePlan& image) {
    const auto& request = image.request;
    if (!plan.base.facts || !request.venv) throw Error("an application lacks its base or its venv");
    for (const auto& each : optional_field<Json>(json, "package_layers")) {
        PackageLayer layer{each.at("name"),
                           {.format = version_in(each, "format", layer_format), .compression = request.compression}};
        for (const auto& part : each.at("parts")) {
            const auto& read = layer.plan.parts.emplace_back(part_from_json(part, plan.platform));
            if (read.has_facts() || read.is_driver_stub()) throw Error("{} is not for a venv", read.wheel.file);
        }
        if (layer.plan.parts.empty()) throw Error("{} has no wheel", layer.name);
        if (layer.is_bytecode()) {
            layer.plan.compression = request.compression.for_small_files();
            layer.plan.generated = special_folders_above(*request.venv, *plan.base.facts);
        }
        read_record(each.at("record"), layer.plan.key(), image.known);
        plan.package_layers.push_back(std::move(layer));
    }
    for (const auto& member : optional_field<Json>(json, "members"))
        plan.members.push_back({member.at("folder"), member.at("version")});
}

PlannedLayer read_layer(const Json& json, const Platform& platform, ImagePlan& image) {
    PlannedLayer layer{json.at("component"),
                       json.at("why"),
                       {.format = version_in(json, "format", layer_format), .compression = image.request.compression},
                       json.value("linked", true)};
    if (!is_word(layer.component, "_")) throw Error("'{}' is not a component's name", layer.component);
    for (const auto& each : json.at("parts")) {
        const auto& part = layer.plan.parts.emplace_back(part_from_json(each, platform));
        if (!WheelName::parse(part.wheel.file).glibc_level(platform))
            throw Error("{} is not for {}", part.wheel.file, platform.str());
        if (!part.has_facts() && !part.is_driver_stub()) throw Error("{} is not for the toolkit", part.wheel.file);
        if (!part.is_driver_stub()) image.known.learn(part.wheel.sha256, each.at("facts").get<WheelFacts>());
    }
    if (layer.plan.parts.empty()) throw Error("{} has no wheel", layer.component);
    read_record(json.at("record"), layer.plan.key(), image.known);
    return layer;
}

Json write_base(const PlannedBase& base, const Findings& known) {
    Json json = Json::object();
    if (base.manifest) json["digest"] = *base.manifest;
    if (base.facts) json["facts"] = *base.facts;
    if (!base.minimal) return json;
    json["packages"] = base.minimal->packages;
    json["timestamp"] = base.minimal->timestamp;
    json["links"] = Json::object();
    for (const auto& [path, target] : base.minimal->links) json["links"][path.str()] = target;
    json["record"] = write_record(known, base.minimal->key());
    return json;
}

PlannedBase read_base(const Json& json, ImagePlan& image) {
    PlannedBase base;
    const auto kind = image.request.base.kind;
    if (kind == ImageName::Kind::Scratch) return base;
    base.facts = json.at("facts").get<BaseFacts>();
    if (kind != ImageName::Kind::Minimal) {
        base.manifest = json.at("digest").get<Digest>();
        return base;
    }
    MinimalPlan minimal{.packages = json.at("packages"), .timestamp = json.at("timestamp")};
    if (!is_word(minimal.timestamp)) throw Error("'{}' is not a snapshot's timestamp", minimal.timestamp);
    for (const auto& [path, target] : json.at("links").get<StringMap>()) minimal.links[path] = target;
    read_record(json.at("record"), minimal.key(), image.known);
    base.minimal = std::move(minimal);
    return base;
}

Json write_image(const ImagePlan& image, const fs::path& folder) {
    Json platforms;
    for (const auto& plan : image.platforms) {
        Json layers = Json::array();
        for (const auto& layer : plan.layers) layers.push_back(write_layer(layer, image.known));
        platforms[plan.platform.str()] = {{"cuda", plan.cuda.str()},
                                          {"created", plan.created},
                                          {"base", write_base(plan.base, image.known)},
                                          {"layers", layers}};
        write_application(plan, image.known, platforms[plan.platform.str()]);
    }
    Json with = Json::object();
    for (const auto& consumer : consumers()) {
        if (image.with.contains(consumer.name)) with[consumer.name] = consumer.version;
    }
    return {{"name", image.name},
            {"request", settings_of(image.request, folder)},
            {"inputs", image.inputs},
            {"with", with},
            {"default_tag", image.default_tag},
            {"tags", image.tags},
            {"config_recipe", config_recipe},
            {"platforms", platforms}};
}

void read_consumers(const Json& with, ImagePlan& image) {
    for (const auto& consumer : consumers()) {
        if (!with.contains(consumer.name)) continue;
        image.with.insert(consumer.name);
        image.integration_versions[consumer.name] = version_in(with, consumer.name.c_str(), consumer.version);
    }
    if (image.with.size() != with.size())
        throw Error("its 'with' names what this cudalayer does not know").hint("upgrade cudalayer");
}

LockedImage read_image(const Json& json, const fs::path& folder) {
    version_in(json, "config_recipe", config_recipe);
    ImagePlan image{.name = json.at("name"),
                    .request = request_from(json.at("request").get<RequestSettings>(), folder),
                    .inputs = json.at("inputs"),
                    .default_tag = json.at("default_tag"),
                    .tags = json.at("tags"),
                    .is_from_lock = true};
    read_consumers(json.at("with"), image);
    std::set<Platform> held;
    for (const auto& [name, each] : json.at("platforms").items()) {
        PlatformPlan plan{.platform = Platform::parse(name),
                          .created = each.at("created"),
                          .base = read_base(each.at("base"), image)};
        for (const auto& layer : each.at("layers")) plan.layers.push_back(read_layer(layer, plan.platform, image));
        if (!plan.layers.empty()) plan.cuda = Version::parse(each.at("cuda").get<std::string>());
        if (image.request.is_application()) {
            read_application(each, plan, image);
        } else if (plan.layers.empty()) {
            throw Error("{} has no layers", name);
        }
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
        const auto& base = platform.base;
        require(base.facts || (!base.manifest && !base.minimal), "the base");
        require(!base.minimal || plan_.known.record(base.minimal->key()), "the minimal base");
        for (const auto& layer : platform.layers) {
            require(plan_.known.record(layer.plan.key()).has_value(), layer.label());
            for (const auto& part : layer.plan.parts)
                require(part.is_driver_stub() || plan_.known.facts(part.wheel) != nullptr, part.wheel.file);
        }
        for (const auto& layer : platform.package_layers)
            require(plan_.known.record(layer.plan.key()).has_value(), layer.name);
    }
}

Lock Lock::read(const fs::path& file) try {
    const auto folder = full_path(file).parent_path();
    return read_json(file.string(), read_text(file, max_lock_size), [&](const Json& stored) {
        version_in(stored, "lock_format", lock_format);
        const auto json = migrate_lock(stored);
        Lock lock;
        if (json.contains("spec")) lock.spec = full_path(folder / json.at("spec").get<std::string>());
        for (const auto& image : json.at("images")) lock.images.push_back(read_image(image, folder));
        if (lock.images.empty()) throw Error("it has no image");
        return lock;
    });
} catch (Error& error) {
    if (error.advice().empty()) error.set_hint("`cudalayer lock` writes a lock; a Python lock goes to --for");
    throw std::move(error).usage();
}

void Lock::write(const fs::path& file) const {
    const auto folder = full_path(file).parent_path();
    Json json = {{"lock_format", lock_format}};
    if (!spec.empty()) json["spec"] = portable_path(full_path(spec), folder);
    for (const auto& image : images) json["images"].push_back(write_image(image.plan(), folder));
    write_file(file, pretty(json));
}

}  // namespace cudalayer
