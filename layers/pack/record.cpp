#include "layers/pack/record.hpp"

#include "layers/base/json.hpp"
#include "layers/pack/tar.hpp"

namespace cudalayer {

void to_json(Json& json, const LayerRecord& record) {
    json = {{"format", layer_format},
            {"digest", record.blob.digest},
            {"size", record.blob.size},
            {"diff_id", record.diff_id}};
    if (record.folder.empty()) return;
    json["libraries"] = record.libraries;
    json["folder"] = record.folder;
    json["subfolders"] = record.subfolders;
    json["requirements"] = record.requirements;
    json["licence"] = record.licence;
}

void from_json(const Json& json, LayerRecord& record) {
    if (json.at("format") != layer_format) {
        throw Error("layer format {} is newer than this cudalayer knows", json.at("format").dump())
            .hint("upgrade cudalayer, or write the lock again with `cudalayer lock`");
    }
    record = {.blob = {json.at("digest"), json.at("size")}, .diff_id = json.at("diff_id")};
    if (!json.contains("folder")) return;
    record.libraries = json.at("libraries");
    record.folder = json.at("folder");
    record.subfolders = json.at("subfolders");
    record.requirements = json.at("requirements");
    record.licence = json.at("licence");
    // These become paths in the config layer.
    for (const auto& name : {record.folder, join(record.subfolders, "/"), join(record.libraries, "/")}) {
        if (name.starts_with('/') || contains(split(name, "/"), "..")) throw Error("'{}' escapes its folder", name);
    }
}

void to_json(Json& json, const PackedLayer& layer) {
    json = {{"record", layer.record}, {"paths", Json::object()}, {"seams", Json::object()}};
    for (const auto& path : layer.paths) json["paths"][parent_of(path)].push_back(name_of(path));
    for (const auto& [member, seam] : layer.seams) json["seams"][member] = {seam.last_block, seam.end};
}

void from_json(const Json& json, PackedLayer& layer) {
    layer.record = json.at("record");
    for (const auto& [folder, names] : json.at("paths").items()) {
        for (const auto& name : names)
            layer.paths.push_back((folder.empty() ? "" : folder + "/") + name.get<std::string>());
    }
    for (const auto& [member, seam] : json.at("seams").items()) layer.seams[member] = {seam.at(0), seam.at(1)};
}

void PathOwners::claim(const std::string& owner, const Strings& paths) {
    for (const auto& path : paths) {
        auto clash = files_.lower_bound(path + "/");
        if (clash != files_.end() && !clash->first.starts_with(path + "/")) clash = files_.end();
        for (auto above = path; clash == files_.end() && !above.empty(); above = parent_of(above))
            clash = files_.find(above);
        if (clash != files_.end()) {
            throw Error("{} and {} both own {}", owners_[clash->second], owner, std::min(path, clash->first))
                .hint("leave one of them out, or choose versions that belong together");
        }
    }
    for (const auto& path : paths) files_.emplace(path, owners_.size());
    owners_.push_back(owner);
}

}  // namespace cudalayer
