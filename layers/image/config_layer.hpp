#pragma once

#include "layers/integration/integration.hpp"

namespace cudalayer {

// The newest version of the minimal base's files, the config layer's and the image config. A lock names the one that it
// was made with. What is to vary between releases is data in the lock instead, so that there is one code path.
constexpr int config_recipe = 1;

// The tree as a layer can hold it on this base: where the base's links lead, and with its folders' modes and owners.
Tree fitted_to_base(const Tree& tree, const BaseFacts& base);

// The layer with everything that depends on the base or on the selection.
Tree config_layer(const Contents& contents, const std::vector<KnownPart>& parts, const Site& site, Tree more = {});

}  // namespace cudalayer
