#pragma once

#include "builder/stages/resolve/inputs.hpp"

namespace cudalayer {

// Adds an application's layers to a plan that has its base. NVIDIA's wheels of the main generation are components, and
// all others go into the venv. Returns what its lock selects.
Application plan_application(const ResolveInputs& inputs, const Request& request, const PythonTarget& target,
                             PlatformPlan& plan);

// Tells the index of the files and indexes that an application's lock names.
void offer_locations(WheelFinder& wheels, const Application& application);

}  // namespace cudalayer
