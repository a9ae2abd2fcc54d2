#pragma once

#include "builder/stages/resolve/consumer_needs.hpp"

namespace cudalayer {

// The toolkit and the layers for one platform: what is named, what `needs` holds, and their dependencies.
// The components of `installed` stay too, at their versions unless they are asked for again.
PlatformPlan select_layers(const ResolveInputs& inputs, const Request& request, const ConsumerNeeds& needs,
                           const PythonTarget& target, const Contents* installed);

}  // namespace cudalayer
