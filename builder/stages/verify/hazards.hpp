#pragma once

#include "builder/stages/verify/finding.hpp"
#include "builder/stages/verify/survey.hpp"

// What does not keep CUDA from loading, but may harm all the same. Each adds to the findings so far.
namespace cudalayer {

// Libraries that are there twice, or in two generations.
void check_copies(const Survey& survey, std::vector<Finding>& findings);
void note_cudnn_jit(const Survey& survey, std::vector<Finding>& findings);
// What would hide a node's driver, or show too many of its GPUs.
void check_driver_setup(const Survey& survey, std::vector<Finding>& findings);
// NVIDIA's wheels that packages require, the system's libraries that they need, and a compiler for those that run one.
void check_packages(const Survey& survey, std::vector<Finding>& findings);

}  // namespace cudalayer
