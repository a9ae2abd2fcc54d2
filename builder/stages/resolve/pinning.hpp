#pragma once

#include "builder/stages/resolve/consumer_needs.hpp"

namespace cudalayer {

// The toolkit whose pins suit the most needs; of equals, the newest. `typed` is the user's own choice, or empty.
// Refuses needs for two generations of CUDA.
const Toolkit& choose_toolkit(const Catalogue& catalogue, const std::string& typed, const ConsumerNeeds& needs,
                              const Platform& platform);

// The wheel for a need. One of our own pins is taken where it will do, so that layers are shared and no index is asked.
// Nothing where the toolkit lacks the component and no version was named.
std::optional<Pin> choose_wheel(const ResolveInputs& inputs, const Toolkit& toolkit, const Component& component,
                                const ComponentNeed& need, const PythonTarget& target);

}  // namespace cudalayer
