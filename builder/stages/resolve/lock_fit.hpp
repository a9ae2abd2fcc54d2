#pragma once

#include "builder/model/lock/plan.hpp"

namespace cudalayer {

// Empty where a lock still fits the request and its Python files.
std::string why_lock_differs(const Request& wanted, const ImagePlan& locked);
// The same for a request that is resolved already, with no file read again.
std::string why_lock_differs(const ImagePlan& resolved, const ImagePlan& locked);

}  // namespace cudalayer
