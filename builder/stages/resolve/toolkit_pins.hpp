#pragma once

#include "builder/stages/resolve/inputs.hpp"

namespace cudalayer {

// Pins a toolkit for every platform, from NVIDIA's `cuda-toolkit` meta-package and the hand-set `versions`.
// A toolkit that specs/ has keeps its hand-set values, unless `typed` or `versions` give others.
Toolkit resolve_toolkit(const ResolveInputs& inputs, const std::string& typed,
                        const std::map<std::string, std::string>& versions);

}  // namespace cudalayer
