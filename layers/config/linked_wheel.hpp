#pragma once

#include "layers/config/integration.hpp"

namespace cudalayer {

// An NVIDIA wheel as an installer would leave it in site-packages, except that each file is a link into the toolkit at
// `root`. Folders are never links: CUDA 13's wheels share one, and an installer would write through it.
Tree linked_wheel(const KnownPart& known, const std::string& root);

}  // namespace cudalayer
