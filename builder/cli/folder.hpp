#pragma once

#include "builder/cli/command.hpp"

namespace cudalayer {

// `plan --prefix`: what `install` would do. It changes nothing.
int plan_folder(const Invocation& run);

}  // namespace cudalayer
