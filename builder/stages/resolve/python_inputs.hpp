#pragma once

#include "builder/model/lock/plan.hpp"
#include "builder/stages/resolve/consumer_needs.hpp"

namespace cudalayer {

// All that a request's Python requirements and files ask for, as if they were one file.
PythonFile read_python_inputs(const Catalogue& catalogue, const Request& request, const PythonTarget& target);

// Refuses each --extra, --group, --no-group and --package that the files do not offer.
void check_choices(const Request& request, const PythonFile& offered);

// False where a lock has travelled without the Python files that it was made from.
bool inputs_are_here(const Request& request);

// By aspect, a hash of what the Python files ask for, however they are spelled. Empty where there are no files.
StringMap hash_of_inputs(const Request& request, const std::vector<PlatformPlan>& platforms);
// The same for an application whose lock is read already, once for each platform.
StringMap hash_of_inputs(const std::vector<Application>& applications, const std::vector<PlatformPlan>& platforms);

// True where it has a requirements file whose indexes are those that the lock was made with.
bool has_same_indexes(const Application& application, const ImagePlan& locked);

}  // namespace cudalayer
