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

}  // namespace

Inventory Inventory::of(const ImagePlan& image, const PlatformPlan& plan) {
    Inventory inventory;
    for (const auto& part : plan.packages()) inventory.packages.push_back(part.wheel);
    const auto add_layer = [&](const LayerPlan& layer) {
        const auto key = layer.key();
        inventory.diff_ids[key] = image.known.records.at(key).diff_id;
    };
    for (const auto& layer : plan.layers) add_layer(layer.plan);
    for (const auto& layer : plan.package_layers) add_layer(layer.plan);
    for (auto& [part, facts] : known_parts(image, plan)) {
        facts.seams.clear();
        if (part.has_facts()) inventory.wheels[part.wheel.sha256] = facts;
    }
    if (plan.base.manifest && plan.base.facts) inventory.bases[*plan.base.manifest] = *plan.base.facts;
    return inventory;
}

std::string Inventory::text() const {
    return pretty({{"packages", packages},
                   {"diff_ids", by_digest(diff_ids)},
                   {"wheels", by_digest(wheels)},
                   {"bases", by_digest(bases)}});
}

Inventory Inventory::parse(std::string_view text) {
    return read_json(file, text, [](const Json& json) {
        Inventory inventory{.packages = json.at("packages")};
        read_by_digest(json.at("diff_ids"), inventory.diff_ids);
        read_by_digest(json.at("wheels"), inventory.wheels);
        read_by_digest(json.at("bases"), inventory.bases);
        return inventory;
    });
}

}  // namespace cudalayer
