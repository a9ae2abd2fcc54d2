#pragma once

#include "layers/rootfs/contents.hpp"

namespace cudalayer {

// The version of the config layer's files, the minimal base's and the image config. A lock names the one that it was
// made with.
constexpr int config_recipe = 1;

// The last layer: everything that depends on the base or on the selection. `base` is null for scratch.
Tree config_layer(const Contents& contents, const BaseFacts* base);

}  // namespace cudalayer
