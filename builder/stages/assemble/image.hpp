#pragma once

#include "builder/model/lock/lock.hpp"
#include "builder/stages/assemble/layers.hpp"

namespace cudalayer {

// An image's documents, and a Layer for each blob that they name. It knows no destination.
struct Image {
    Manifests manifests;
    Layers layers;  // platform by platform, each with its config last. All have their records
};

// Reads only the base's manifest and config. No package and no layer is fetched until someone writes a Layer.
Image assemble(const LockedImage& locked, const LayerSources& sources, Reporter& reporter);

// What the image's config will say of its command, user and variables. The plan need not be sealed.
ConfigSummary planned_config(const ImagePlan& image, const PlatformPlan& plan, BaseReader& bases);

}  // namespace cudalayer
