#pragma once

#include "layers/base/json_fwd.hpp"
#include "layers/base/text.hpp"
#include "layers/pack/encoder.hpp"

namespace cudalayer {

// The version of the layer bytes in docs/formats.md. Locks hold digests of it, so it can never be dropped.
constexpr int layer_format = 1;

// What an image needs to know of a layer without having its bytes.
struct LayerRecord {
    BlobId blob;
    Digest diff_id;
    // The rest is for layers made from a wheel.
    Strings libraries;     // the names in lib64 that the loader cache lists
    std::string folder;    // the wheel's own, such as "nvidia/cudnn"
    Strings subfolders;    // what lies at the toolkit's root: lib64, include, ...
    Strings requirements;  // the wheel's Requires-Dist
    std::string licence;   // an SPDX identifier

    bool operator==(const LayerRecord&) const = default;
};
void to_json(Json& json, const LayerRecord& record);
void from_json(const Json& json, LayerRecord& record);

// A record, with what the cache and specs/ keep beside it and a lock does not.
struct PackedLayer {
    LayerRecord record;
    Strings paths;  // files and links, below the toolkit's root
    Seams seams;
};
void to_json(Json& json, const PackedLayer& layer);
void from_json(const Json& json, PackedLayer& layer);

// Finds two owners of one path.
class PathOwners {
public:
    // Throws, naming both, where a path or one of its folders is another owner's file.
    void claim(const std::string& owner, const Strings& paths);

private:
    Strings owners_;
    std::map<std::string, std::size_t> files_;
};

}  // namespace cudalayer
