#pragma once

#include <compare>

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

    // An installer's order of a version's files, by these fields in turn: more is better.
    struct Fit {
        bool is_compiled = false;
        bool has_own_abi = false;     // cp312 among its ABI tags, on Python 3.12
        bool has_own_python = false;  // and among its Python tags
        bool has_stable_abi = false;
        std::uint64_t python = 0;  // grows with the newest Python that it names, of those that are not too new
        std::uint64_t glibc = 0;   // the newest that it names, of those that are not too new
        std::uint64_t build = 0;

        std::strong_ordering operator<=>(const Fit& other) const;
        bool operator==(const Fit&) const = default;
    };
    // For a Python on glibc 2.`glibc`. The file is the one that pip or uv would install there, so the newest glibc that
    // fits wins. Nothing where it does not run there.
    std::optional<Fit> fit(const PythonTarget& target, std::uint64_t glibc) const;
};

// Orders two files of one version where no glibc is given, as for CUDA's wheels, whose layers serve every base. So the
// oldest glibc wins, since it runs on the most. Only a later build outranks that, and the name breaks a tie.
bool is_preferred(const std::string& file, const std::string& other, const Platform& platform);

}  // namespace cudalayer
