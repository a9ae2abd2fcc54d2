#pragma once

#include <map>

#include "layers/python/wheel_name.hpp"
#include "layers/util/pin.hpp"

namespace cudalayer {

// One CUDA release: a file in specs/toolkits.
struct Toolkit {
    // Set by hand.
    Version release;
    std::string created;                          // the date of its images
    std::map<std::string, std::string> versions;  // of the components that have releases of their own
    // Written by `cudalayer resolve`.
    std::map<std::string, Strings> needs;  // beyond the catalogue's
    std::map<std::string, std::map<Platform, Pin>> pins;

    static Toolkit parse(const std::string& file, std::string_view text);
    std::string text() const;

    std::string name() const { return release.series(); }
    std::uint64_t generation() const { return release.part(0); }
    // Null where NVIDIA made none.
    const Pin* pin(const std::string& component, const Platform& platform) const;
};

inline Version version_of(const Pin& wheel) { return WheelName::parse(wheel.file).version; }

}  // namespace cudalayer
