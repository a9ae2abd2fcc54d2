#pragma once

#include <array>

#include "layers/python/marker.hpp"
#include "layers/python/version.hpp"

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

    // How closely it fits a Python on glibc 2.`glibc`, in the order in which installers prefer tags: more is better.
    // Nothing where it does not run there.
    using Fit = std::array<std::uint64_t, 5>;
    std::optional<Fit> fit(const PythonTarget& target, std::uint64_t glibc) const;
};

}  // namespace cudalayer
