#pragma once

#include "builder/stages/verify/finding.hpp"
#include "builder/stages/verify/trial.hpp"

namespace cudalayer {

// One finding for each cause, however many files it breaks.
std::vector<Finding> explain(const Survey& survey, const Trial& trial);

// The first few, and how many more there are.
std::string abridged_list(const std::set<std::string>& names);

}  // namespace cudalayer
