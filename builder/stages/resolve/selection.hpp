#pragma once

#include "builder/stages/resolve/consumer_needs.hpp"

namespace cudalayer {

// Adds the toolkit's components to a plan: what is named, what `needs` holds, and their dependencies.
// The components of `installed` stay too, at their versions unless they are asked for again.
void select_layers(const ResolveInputs& inputs, const Request& request, const ConsumerNeeds& needs,
                   const PythonTarget& target, const Contents* installed, PlatformPlan& plan);

}  // namespace cudalayer
