#pragma once

#include <compare>
#include <string>
#include <string_view>

namespace cudalayer {

// A system and CPU, in OCI's words.
struct Platform {
    std::string os = "linux";
    std::string arch = "amd64";

    // Takes the platforms that NVIDIA makes wheels for, in OCI's, R's or uname's spelling.
    static Platform parse(std::string_view text);
    static Platform host();

    std::string str() const { return os + "/" + arch; }
    std::string slug() const { return os + "-" + arch; }
    bool is_windows() const { return os == "windows"; }
    // As `uname -m` prints it.
    std::string machine() const { return arch == "arm64" ? "aarch64" : "x86_64"; }
    auto operator<=>(const Platform&) const = default;
};

}  // namespace cudalayer
