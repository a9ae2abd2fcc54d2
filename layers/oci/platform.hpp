#pragma once

#include <compare>
#include <string>
#include <string_view>

namespace cudalayer {

// A system and CPU, in OCI's words.
struct Platform {
    std::string os = "linux";
    std::string arch = "amd64";
    std::string variant;  // a level of the CPU above the lowest, such as "v3"

    // As a manifest or a config names it. The lowest level, amd64's v1 and arm64's v8, counts as no variant.
    static Platform named(std::string os, std::string arch, const std::string& variant);

    // Takes the platforms that NVIDIA makes wheels for, in OCI's, R's or uname's spelling.
    static Platform parse(std::string_view text);
    static Platform host();

    // Without the variant, which only a base can differ by.
    Platform plain() const { return {os, arch}; }
    std::string cpu() const { return variant.empty() ? arch : arch + "/" + variant; }
    std::string str() const { return os + "/" + cpu(); }
    std::string slug() const { return os + "-" + arch; }
    bool is_windows() const { return os == "windows"; }
    // As `uname -m` prints it.
    std::string machine() const { return arch == "arm64" ? "aarch64" : "x86_64"; }
    auto operator<=>(const Platform&) const = default;
};

}  // namespace cudalayer
