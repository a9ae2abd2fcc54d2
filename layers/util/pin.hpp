#pragma once

#include "layers/util/digest.hpp"
#include "layers/util/json_fwd.hpp"

namespace cudalayer {

// One package file. It has no URL, so it works behind any mirror and no mirror can change it.
struct Pin {
    std::string file;  // a wheel's name, or a Debian package's path below the mirror's root
    Digest sha256;
    std::uint64_t size = 0;  // 0 where it is not known

    // Refuses a file name that would not stay one in a path or URL.
    static Pin checked(const std::string& file, std::string_view sha256, std::uint64_t size);
    std::string name() const { return file.substr(file.rfind('/') + 1); }
};
void to_json(Json& json, const Pin& pin);
void from_json(const Json& json, Pin& pin);

}  // namespace cudalayer
