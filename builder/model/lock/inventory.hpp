#pragma once

#include "builder/model/lock/plan.hpp"

namespace cudalayer {

// What an application's image says of itself, in its config layer: its packages for `inspect`, `diff` and the SBOM, and
// for --cache-from all that a lock would have known.
struct Inventory {
    static constexpr auto file = "etc/cudalayer/inventory.json";

    std::vector<Pin> packages;
    std::map<Digest, LayerRecord>
        records;  // by the key of a layer. A tool that copies the image may change its manifest's
    std::map<Digest, WheelFacts> wheels;  // with no seams, which depend on what a cache has seen
    std::map<Digest, BaseFacts> bases;    // by the digest of a manifest
    // Without the needs, so that an image is the same from every kind of Python lock.
    Lookups lookups;

    // The plan must be sealed.
    static Inventory of(const ImagePlan& image, const PlatformPlan& plan);
    std::string text() const;
    // `layers` are the image's own, or none where another tool has compressed them again.
    static Inventory parse(std::string_view text, const std::vector<LayerRecord>& layers);
};

}  // namespace cudalayer
