#pragma once

#include "layers/wheel/marker.hpp"
#include "layers/wheel/version.hpp"

namespace cudalayer {

// What a wheel's file name says. It outranks the WHEEL file inside, which NVIDIA's wheels contradict at times.
struct WheelName {
    std::string project;
    Version version;
    Strings pythons, abis, platforms;
    std::optional<std::uint64_t> build;  // a corrected upload of a version has a higher one

    // Nothing for any other file, such as a source distribution.
    static std::optional<WheelName> try_parse(std::string_view file);
    static WheelName parse(std::string_view file);

    // The N of the oldest glibc 2.N that runs it, 0 where it names none, and nothing where it is for another platform.
    std::optional<std::uint64_t> glibc_level(const Platform& platform) const;
    bool suits(const PythonTarget& target) const;
};

}  // namespace cudalayer
