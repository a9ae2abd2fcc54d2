#include "builder/model/lock/locked_platform.hpp"

#include "layers/util/json.hpp"
#include "layers/util/overloaded.hpp"

namespace cudalayer {
namespace {

// The roles of the layers that a lock lists.
const std::map<Role, std::string>& role_names() {
    static const std::map<Role, std::string> names = {
        {Role::Component, "component"}, {Role::Packages, "packages"}, {Role::Bytecode, "bytecode"}};
    return names;
}

Role role_named(const std::string& name) {
    for (const auto& [role, its_name] : role_names()) {
        if (its_name == name) return role;
    }
    throw Error("the role '{}' is newer than this cudalayer knows", name).hint("upgrade cudalayer");
}

Role role_of(const Scheme& scheme) {
    return std::visit(
        Overloaded{[](const ToolkitTree&) { return Role::Component; },
                   [](const DriverStub&) { return Role::Component; }, [](const VenvInstall&) { return Role::Packages; },
                   [](const Bytecode&) { return Role::Bytecode; }},
        scheme);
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

Json write_layer(const PlannedLayer& layer, const LayerPlan& plan, const Findings& known) {
    Json json = {
        {"role", role_names().at(layer.role)}, {"format", plan.format}, {"record", write_record(known, plan.key())}};
    for (const auto& part : plan.parts) {
        auto& written = json["parts"].emplace_back(part_to_json(part));
        if (part.has_facts()) written["facts"] = facts_for(plan, part, *known.facts(part.wheel));
    }
    if (layer.role == Role::Component) json.update({{"component", layer.name}, {"why", layer.reason}});
    if (layer.group > 0) json["group"] = layer.group;
    if (!layer.is_linked) json["linked"] = false;
    if (!plan.generated.empty()) json["folders"] = KnownPaths{plan.generated};
    if (!plan.writable.folders.empty())
        json["writable"] = {{"owner", plan.writable.owner}, {"folders", plan.writable.folders}};
    return json;
}

Part read_part(const Json& json, Role role, const Platform& platform, Findings& known) {
    auto part = part_from_json(json, platform);
    if (role_of(part.scheme) != role)
        throw Error("{} is not for a layer of {}", part.wheel.file, role_names().at(role));
    if (!WheelName::parse(part.wheel.file).glibc_level(platform))
        throw Error("{} is not for {}", part.wheel.file, platform.str());
    if (part.has_facts()) known.learn(part.wheel.sha256, json.at("facts").get<WheelFacts>());
    return part;
}

PlannedLayer read_layer(const Json& json, const Platform& platform, ImagePlan& image) {
    PlannedLayer layer{.role = role_named(json.at("role")),
                       .group = optional_field<std::size_t>(json, "group"),
                       .is_linked = json.value("linked", true)};
    if (layer.role == Role::Component) {
        layer.name = json.at("component");
        layer.reason = json.at("why");
        if (!is_word(layer.name, "_")) throw Error("'{}' is not a component's name", layer.name);
    }
    const auto& compression = image.request.compression;
    LayerPlan plan{.format = version_in(json, "format", layer_format),
                   .generated = optional_field<KnownPaths>(json, "folders").nodes,
                   .compression = layer.role == Role::Bytecode ? compression.for_small_files() : compression};
    if (json.contains("writable")) plan.writable = {json.at("writable").at("owner"), json.at("writable").at("folders")};
    for (const auto& part : json.at("parts")) plan.parts.push_back(read_part(part, layer.role, platform, image.known));
    if (plan.parts.empty()) throw Error("{} has no wheel", layer.name.empty() ? "a layer" : layer.name);
    read_record(json.at("record"), plan.key(), image.known);
    layer.content = std::move(plan);
    return layer;
}

Json write_minimal(const MinimalPlan& minimal, const Findings& known) {
    Json json = {{"packages", minimal.packages},
                 {"timestamp", minimal.timestamp},
                 {"links", Json::object()},
                 {"record", write_record(known, minimal.key())}};
    for (const auto& [path, target] : minimal.links) json["links"][path.str()] = target;
    return json;
}

MinimalPlan read_minimal(const Json& json, Findings& known) {
    MinimalPlan minimal{.packages = json.at("packages"), .timestamp = json.at("timestamp")};
    if (!is_word(minimal.timestamp)) throw Error("'{}' is not a snapshot's timestamp", minimal.timestamp);
    for (const auto& [path, target] : json.at("links").get<StringMap>()) minimal.links[path] = target;
    read_record(json.at("record"), minimal.key(), known);
    return minimal;
}

void read_base(const Json& json, PlatformPlan& plan, ImagePlan& image) {
    const auto kind = image.request.base.kind;
    if (kind == ImageName::Kind::Scratch) return;
    if (json.contains("facts")) plan.base_facts = json.at("facts").get<BaseFacts>();
    if (kind == ImageName::Kind::Minimal) {
        plan.layers.push_back({Role::Base, read_minimal(json, image.known)});
    } else {
        plan.layers.push_back({Role::Base, BaseImage{json.at("digest")}});
    }
}

}  // namespace

int version_in(const Json& json, const char* key, int newest) {
    const auto& version = json.at(key);
    if (version.is_number_integer() && version >= 1 && version <= newest) return version;
    throw Error("its {} is {}, and this cudalayer knows up to {}", key, version.dump(), newest)
        .hint("upgrade cudalayer, or write the lock again with `cudalayer lock`");
}

Json write_platform(const PlatformPlan& plan, const Findings& known) {
    Json json = {{"cuda", plan.cuda.str()}, {"created", plan.created},
                 {"python", plan.python},   {"system_libraries", plan.system_libraries},
                 {"base", Json::object()},  {"layers", Json::array()}};
    for (const auto& layer : plan.layers) {
        std::visit(
            Overloaded{[&](const BaseImage& base) { json["base"]["digest"] = base.manifest; },
                       [&](const MinimalPlan& minimal) { json["base"] = write_minimal(minimal, known); },
                       [&](const LayerPlan& wheels) { json["layers"].push_back(write_layer(layer, wheels, known)); },
                       // Each build makes these anew.
                       [](const FileLayer&) {}, [](const ConfigLayer&) {}},
            layer.content);
    }
    if (plan.base_facts) json["base"]["facts"] = *plan.base_facts;
    for (const auto& member : plan.members)
        json["members"].push_back({{"folder", member.folder}, {"version", member.version}});
    plan.lookups.write_to(json);
    return json;
}

PlatformPlan read_platform(const Json& json, const Platform& platform, ImagePlan& image) {
    PlatformPlan plan{.platform = platform,
                      .created = json.at("created"),
                      .system_libraries = optional_field<Strings>(json, "system_libraries"),
                      .python = PythonTarget::of(platform, json.at("python")).version(),
                      .lookups = Lookups::read_from(json)};
    read_base(json.at("base"), plan, image);
    for (const auto& layer : json.at("layers")) plan.layers.push_back(read_layer(layer, platform, image));
    plan.layers.push_back({Role::Config, ConfigLayer()});
    if (plan.has_cuda()) plan.cuda = Version::parse(json.at("cuda").get<std::string>());
    for (const auto& member : optional_field<Json>(json, "members"))
        plan.members.push_back({member.at("folder"), member.at("version")});

    if (image.request.is_application()) {
        if (!plan.base_id() || !image.request.venv) throw Error("an application lacks its base or its venv");
    } else if (!plan.has_cuda()) {
        throw Error("{} has no layers", platform.str());
    }
    return plan;
}

}  // namespace cudalayer
