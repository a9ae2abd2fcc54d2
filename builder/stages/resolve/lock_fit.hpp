#pragma once

#include "builder/model/lock/plan.hpp"

namespace cudalayer {

// Empty where a lock still fits the request and its Python files.
std::string why_lock_differs(Request wanted, const ImagePlan& locked);

}  // namespace cudalayer
