#pragma once

#include "layers/compress/encoder.hpp"
#include "layers/pack/scheme.hpp"
#include "layers/pack/tar.hpp"
#include "layers/rootfs/writable.hpp"

namespace cudalayer {

// The newest version of the layer bytes in docs/formats.md. Locks hold digests of each, so none can ever be dropped.
constexpr int layer_format = 1;

// All that decides a layer's bytes.
struct LayerPlan {
    int format = layer_format;
    std::vector<Part> parts;
    Tree generated;  // written after the parts, except for the folders that those need
    Compression compression;
    Writable writable;

    // The key of its record.
    Digest key() const;
};

// The only binding facts of a layer: what an image needs to name it without having its bytes.
struct LayerRecord {
    BlobId blob;
    Digest diff_id;

    bool operator==(const LayerRecord&) const = default;
};
void to_json(Json& json, const LayerRecord& record);
void from_json(const Json& json, LayerRecord& record);

}  // namespace cudalayer
