#pragma once

#include <string>

#include "layers/oci/platform.hpp"

namespace cudalayer {

// None of the wheel's files, but a libcuda for linkers, made from its cuda.h.
struct DriverStub {
    Platform platform;
};

// Below the toolkit's root.
constexpr auto driver_stub_path = "lib64/stubs/libcuda.so";

// A libcuda.so that names every function of `cuda_h`, for `-lcuda` where there is no driver.
// It has sections, which linkers read, but no segments, so the loader refuses it under any name.
std::string driver_stub(std::string_view cuda_h, const Platform& platform);

}  // namespace cudalayer
