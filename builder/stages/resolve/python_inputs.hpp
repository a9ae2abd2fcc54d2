#pragma once

#include "builder/model/lock/plan.hpp"
#include "builder/stages/resolve/consumer_needs.hpp"

namespace cudalayer {

// All that a request's Python requirements and files ask for, as if they were one file.
PythonFile read_python_inputs(const Catalogue& catalogue, const Request& request, const PythonTarget& target);

// Refuses an --extra or a --group that is not among these.
void check_choices(const Request& request, const std::set<std::string>& extras, const std::set<std::string>& groups);

// False where a lock has travelled without the Python files that it was made from.
bool inputs_are_here(const Request& request);

// By aspect, a hash of what the Python files ask for, however they are spelled. Empty where there are no files.
StringMap hash_of_inputs(const Request& request, const std::vector<PlatformPlan>& platforms);

}  // namespace cudalayer
