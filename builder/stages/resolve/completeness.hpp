#pragma once

#include "builder/stages/resolve/inputs.hpp"

namespace cudalayer {

// No resolver has vouched for a requirements file. This refuses one that lacks a package which one of its wheels
// requires, or that has a wheel for a later Python. `plan` gets what the wheels need.
void check_complete(const ResolveInputs& inputs, const Application& application, const std::vector<Pin>& wheels,
                    const PythonTarget& target, PlatformPlan& plan);

}  // namespace cudalayer
