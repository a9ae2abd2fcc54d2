#pragma once

#include "services/source/source.hpp"

namespace cudalayer {

// What an image's manifest and config say, with no layer read.
struct ImageSummary {
    struct Layer {
        BlobId blob;
        Digest diff_id;
        std::string component;  // empty where it is not one of ours
        std::string version;
        std::string note;
    };

    Digest digest;
    Platform platform;
    std::string cuda;    // empty where it is not known
    std::string driver;  // the oldest that runs it; empty where it is not known
    StringMap env;
    std::vector<Layer> layers;
    std::optional<std::size_t> config_layer;

    explicit ImageSummary(const SourceImage& image);
    std::uint64_t size() const;
};

struct Change {
    std::string kind;  // "cuda", "component" or "env"
    std::string name, before, after;
};

struct ImageDiff {
    std::vector<Change> changes;
    std::vector<ImageSummary::Layer> new_layers;
    std::uint64_t pull = 0;  // by a node that has the old image's blobs
    // By an engine that keeps only unpacked layers, as Docker's classic store does: all from the first difference on.
    std::uint64_t pull_unpacked = 0;

    ImageDiff(const ImageSummary& before, const ImageSummary& after);
};

}  // namespace cudalayer
