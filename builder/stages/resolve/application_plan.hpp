#pragma once

#include "builder/stages/resolve/inputs.hpp"

namespace cudalayer {

// The layers of an application on a base whose facts are known. NVIDIA's wheels of the main generation are components,
// and all others go into the venv.
PlatformPlan plan_application(const ResolveInputs& inputs, const Request& request, const Platform& platform,
                              const PlannedBase& base);

// Tells the index of the places that an application's lock names.
void offer_places(WheelFinder& wheels, const Application& application);

}  // namespace cudalayer
