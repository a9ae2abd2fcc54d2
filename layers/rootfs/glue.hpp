#pragma once

#include "layers/rootfs/contents.hpp"

namespace cudalayer {

// Files that make pip and uv take the components for installed wheels, relative to the toolkit's root.
// `root` is where that root will lie.
Tree python_glue(const Contents& contents, const std::string& root);
// The variables that point Python, pip and uv at those files.
struct PythonVariables {
    std::string path, pip_constraint, uv_constraint;
};
PythonVariables python_variables(const std::string& root);

// The R package `cudaX.Y` as R would have installed it, relative to an R library. `root` leads from there to the
// toolkit.
Tree r_package(const Contents& contents, const std::string& root);

// The file that tells an OpenCL loader about NVIDIA's driver.
constexpr auto icd_path = "etc/OpenCL/vendors/nvidia.icd";
constexpr auto icd_text = "libnvidia-opencl.so.1\n";

}  // namespace cudalayer
