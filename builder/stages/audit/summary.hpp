#pragma once

#include "builder/model/lock/inventory.hpp"
#include "builder/services/source/source.hpp"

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
    StringMap packages;  // an application's, with their versions. Only summary_with_packages() finds them

    explicit ImageSummary(const SourceImage& image);
    std::uint64_t size() const;
};

// A file of the image's config layer; empty where it has none.
std::string config_layer_file(Source& source, const SourceImage& image, const ImagePath& path);
// Nothing where the image is no application of ours.
std::optional<Inventory> read_inventory(Source& source, const SourceImage& image);
ImageSummary summary_with_packages(Source& source, const SourceImage& image);

struct Change {
    std::string kind;  // "cuda", "component", "package" or "env"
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
