#include "layers/pack/layer_plan.hpp"

#include "layers/util/json.hpp"

namespace cudalayer {

Digest LayerPlan::key() const {
    HashSink hash;
    hash.write(fmt::format("format {}\n{}\n", format, compression.str()));
    for (const auto& part : parts) hash.write(part.key().hex() + "\n");
    for (const auto& [path, node] : generated) hash.write(tar_header(path, node, node.data.size()) + node.data);
    for (const auto& folder : writable.folders)
        hash.write(fmt::format("writable {} {}\n", writable.owner, folder.str()));
    return hash.finish().digest;
}

void to_json(Json& json, const LayerRecord& record) {
    json = {{"digest", record.blob.digest}, {"size", record.blob.size}, {"diff_id", record.diff_id}};
}

void from_json(const Json& json, LayerRecord& record) {
    record = {.blob = {json.at("digest"), json.at("size")}, .diff_id = json.at("diff_id")};
}

}  // namespace cudalayer
