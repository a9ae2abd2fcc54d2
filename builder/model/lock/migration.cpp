#include "builder/model/lock/lock.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

// Format 1 left this to the program that read it.
constexpr auto format_1_timestamp = "20261231T000000Z";

Json bare_record(const Json& record) {
    return {{"digest", record.at("digest")}, {"size", record.at("size")}, {"diff_id", record.at("diff_id")}};
}

// A layer was one wheel, and its record held the facts too.
Json migrate_layer(const Json& layer) {
    const auto& record = layer.at("record");
    const bool is_stub = layer.at("recipe").at("driver_stub");
    const auto component = lower(trim(layer.at("component").get<std::string>()));
    Json part = {{"wheel", layer.at("wheel")},
                 {"scheme", is_stub ? "driver stub" : "toolkit"},
                 {"component", component},
                 {"exclude", layer.at("recipe").at("exclude")}};
    if (!is_stub) {
        for (const auto* key : {"libraries", "requirements", "licence"}) part["facts"][key] = record.at(key);
    }
    return {{"component", component},
            {"why", layer.at("why")},
            {"format", record.at("format")},
            {"parts", Json::array({part})},
            {"record", bare_record(record)}};
}

void migrate_base(Json& base) {
    if (base.contains("facts")) base["facts"]["scan_version"] = 1;
    if (!base.contains("packages")) return;
    base["links"] = Json::object();
    base["timestamp"] = format_1_timestamp;
    base["record"] = bare_record(base.at("record"));
}

}  // namespace

Json migrate_lock(Json lock) {
    if (lock.at("lock_format") != 1) return lock;
    lock["lock_format"] = 2;
    for (auto& image : lock.at("images")) {
        Json versions = Json::object();
        for (const auto& consumer : image.at("with").get<Strings>()) versions[consumer] = 1;
        image["with"] = versions;
        const std::string dependencies = image.at("inputs");
        image["inputs"] = dependencies.empty() ? Json::object() : Json{{"demands", dependencies}};
        for (auto& platform : image.at("platforms")) {
            migrate_base(platform.at("base"));
            for (auto& layer : platform.at("layers")) layer = migrate_layer(layer);
        }
    }
    return lock;
}

}  // namespace cudalayer
