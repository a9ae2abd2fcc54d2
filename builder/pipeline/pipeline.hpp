#pragma once

#include "builder/publish/destination.hpp"
#include "builder/resolve/services.hpp"
#include "builder/spec/lock.hpp"

namespace cudalayer {

// What became of a layer, or would.
struct LayerReport {
    Platform platform;
    std::string label;
    std::string reason;
    std::optional<BlobId> id;
    std::uint64_t size = 0;      // an estimate where there is no id; 0 where not even that is known
    std::uint64_t download = 0;  // 1 where there is one of unknown size
    bool transferred = false;
    std::string outcome;
};

struct BuiltImage {
    Descriptor root;
    std::vector<LayerReport> layers;
};

// Builds a locked image into the destinations, and fills in its records. Bytes are made only where a destination
// lacks them or their record is unknown. No tag moves and no file appears unless the whole image is good.
BuiltImage build_image(Services& services, LockedImage& image, const Destinations& destinations, bool repack);

// What build_image would do with the base's and the components' layers.
std::vector<LayerReport> plan_image(Services& services, LockedImage& image, const Destinations& destinations);

}  // namespace cudalayer
