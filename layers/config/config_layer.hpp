#pragma once

#include "layers/config/integration.hpp"

namespace cudalayer {

// The newest version of the minimal base's files, the config layer's and the image config. A lock names the one that it
// was made with. What is to vary between releases is data in the lock instead, so that there is one code path.
constexpr int config_recipe = 2;

// The layer with everything that depends on the base or on the selection, placed on the site's paths. It lies
// above the wheels' layers, and so gives the base's folders back the modes and owners which those reset.
Tree config_layer(const Contents& contents, const std::vector<KnownPart>& parts, const Site& site, Tree more = {});

}  // namespace cudalayer
