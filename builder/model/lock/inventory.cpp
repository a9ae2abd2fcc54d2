#include "builder/model/lock/inventory.hpp"

#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

template <class Value>
Json by_digest(const std::map<Digest, Value>& values) {
    Json json = Json::object();
    for (const auto& [digest, value] : values) json[digest.hex()] = value;
    return json;
}

template <class Value>
void read_by_digest(const Json& json, std::map<Digest, Value>& values) {
    for (const auto& [digest, value] : json.items()) values[Digest::parse(digest)] = value.template get<Value>();
}

// The first format had only each layer's diff ID, and left the rest of its record to the manifest.
Json migrate_inventory(Json inventory, const std::vector<LayerRecord>& layers) {
    if (inventory.contains("records")) return inventory;
    inventory["records"] = inventory["bases"] = Json::object();
    for (const auto& [key, diff_id] : inventory.at("diff_ids").items()) {
        for (const auto& layer : layers) {
            if (layer.diff_id == diff_id.get<Digest>()) inventory["records"][key] = layer;
        }
    }
    return inventory;
}

}  // namespace

Inventory Inventory::of(const ImagePlan& image, const PlatformPlan& plan) {
    Inventory inventory{.lookups = {.unhashed = plan.lookups.unhashed}};
    for (const auto& part : plan.packages()) inventory.packages.push_back(part.wheel);
    for (const auto& layer : plan.layers) {
        if (const auto key = layer.key()) inventory.records[*key] = image.known.records.at(*key);
    }
    for (auto& [part, facts] : known_parts(image, plan)) {
        facts.seams.clear();
        if (part.has_facts()) inventory.wheels[part.wheel.sha256] = facts;
    }
    if (const auto id = plan.base_id(); id && plan.base_facts) inventory.bases[*id] = *plan.base_facts;
    return inventory;
}

std::string Inventory::text() const {
    Json json = {{"packages", packages},
                 {"records", by_digest(records)},
                 {"wheels", by_digest(wheels)},
                 {"bases", by_digest(bases)}};
    lookups.write_to(json);
    return pretty(json);
}

Inventory Inventory::parse(std::string_view text, const std::vector<LayerRecord>& layers) {
    return read_json(file, text, [&](const Json& stored) {
        const auto json = migrate_inventory(stored, layers);
        Inventory inventory{.packages = json.at("packages"), .lookups = Lookups::read_from(json)};
        read_by_digest(json.at("records"), inventory.records);
        read_by_digest(json.at("wheels"), inventory.wheels);
        read_by_digest(json.at("bases"), inventory.bases);
        return inventory;
    });
}

}  // namespace cudalayer
