#pragma once

#include "layers/config/integration.hpp"

namespace cudalayer {

// The newest version of the minimal base's files, the config layer's and the image config. A lock names the one that it
// was made with. What is to vary between releases is data in the lock instead, so that there is one code path.
constexpr int config_recipe = 1;

// Where a layer has a folder at a path of the base, gives it the base's mode and owner.
void restore_folder(const ImagePath& path, const Node& in_base, Node& ours);

// The layer with everything that depends on the base or on the selection.
Tree config_layer(const Contents& contents, const std::vector<KnownPart>& parts, const Site& site, Tree more = {});

}  // namespace cudalayer
