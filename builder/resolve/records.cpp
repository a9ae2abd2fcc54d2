#include "builder/resolve/records.hpp"

#include "layers/base/json.hpp"
#include "layers/rootfs/config_layer.hpp"

namespace cudalayer {
namespace {

std::string record_name(const std::string& label, const Json& inputs) {
    return fmt::format("{}-{}.json", label, Digest::of(inputs.dump()).hex().substr(0, 32));
}

std::string name_for(const LockedLayer& layer, Compression compression) {
    const auto& recipe = layer.recipe;
    return record_name(fmt::format("{}-{}-{}", recipe.component, layer.version(), recipe.platform.arch),
                       {layer_format, layer.wheel.sha256, recipe.exclude, recipe.driver_stub, recipe.platform.os,
                        compression.str(), compression.is_zstd() ? zstd_version() : ""});
}

std::string name_for(const LockedBase& base) {
    Json inputs = {layer_format, config_recipe};
    for (const auto& pin : base.packages) inputs.push_back(pin.sha256);
    return record_name("minimal", inputs);
}

std::optional<std::string> find(const Services& services, const std::string& name) {
    auto shipped = services.catalogue.files().read("records/" + name);
    return shipped ? shipped : services.store.load(Note::Records, name);
}

}  // namespace

std::optional<PackedLayer> known_layer(const Services& services, const LockedLayer& layer, Compression compression) {
    const auto name = name_for(layer, compression);
    const auto text = find(services, name);
    if (!text) return std::nullopt;
    return read_json(name, *text, [](const Json& json) { return json.get<PackedLayer>(); });
}

void remember_layer(Services& services, const LockedLayer& layer, Compression compression, const PackedLayer& packed) {
    services.store.save(Note::Records, name_for(layer, compression), Json(packed).dump() + "\n");
}

void recall_minimal(const Services& services, LockedBase& base) {
    const auto name = name_for(base);
    const auto text = find(services, name);
    if (!text) return;
    read_json(name, *text, [&](const Json& json) {
        base.record = json.at("record").get<LayerRecord>();
        base.facts = json.at("facts").get<BaseFacts>();
    });
}

void remember_minimal(Services& services, const LockedBase& base) {
    if (!base.record || !base.facts) return;
    services.store.save(Note::Records, name_for(base),
                        Json{{"record", *base.record}, {"facts", *base.facts}}.dump() + "\n");
}

}  // namespace cudalayer
