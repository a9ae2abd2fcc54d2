#pragma once

#include "builder/stages/resolve/resolver.hpp"

namespace cudalayer {

// A platform's plan with its base and the version of its Python, and nothing chosen for them yet.
PlatformPlan plan_base(const ResolveInputs& inputs, const Request& request, const Platform& platform, Purpose purpose);

// The Python that markers and wheels are judged for: the base's, else that of --python, else the usual one.
std::string python_version(const Request& request, const std::optional<BaseFacts>& base);

// Refuses a base on which the plan's components would not load. One whose facts are not known passes.
void check_base_fits(const ResolveInputs& inputs, const Request& request, const PlatformPlan& plan);

// Runs `choose` for the plan's Python. Afterwards it tells of the markers that an unknown patch level decided: by an
// error where they chose an application's packages, and else by a warning.
void choose_for_python(const Request& request, const PlatformPlan& plan, Reporter& reporter,
                       const std::function<void(const PythonTarget&)>& choose);

}  // namespace cudalayer
