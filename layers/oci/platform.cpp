#include "layers/oci/platform.hpp"

#include "layers/util/error.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

Platform Platform::named(std::string os, std::string arch, const std::string& variant) {
    const bool lowest =
        (arch == "amd64" && variant == "v1") || (arch == "arm64" && (variant == "v8" || variant == "v8.0"));
    return {std::move(os), std::move(arch), lowest ? "" : variant};
}

Platform Platform::parse(std::string_view text) {
    auto parts = split(lower(text), "/-");
    std::string variant;
    if (parts.size() > 1 && matches_any(parts.back(), {"v[1-9]", "v[1-9].[0-9]"})) {
        variant = parts.back();
        parts.pop_back();
    }
    if (parts.size() == 1) parts.insert(parts.begin(), "linux");
    if (parts.size() == 2) {
        const bool amd64 = contains(Strings{"amd64", "x64", "x86_64"}, parts[1]) && variant < "v5";
        const bool arm64 = contains(Strings{"arm64", "aarch64"}, parts[1]) && (variant.empty() || variant >= "v8");
        if (parts[0] == "linux" && (amd64 || arm64)) return named("linux", amd64 ? "amd64" : "arm64", variant);
        if (parts[0] == "windows" && amd64 && variant.empty()) return {"windows", "amd64"};
        if (contains(Strings{"darwin", "macos", "osx"}, parts[0])) {
            throw Error("there is no CUDA for macOS: NVIDIA makes neither wheels nor a driver for it")
                .hint("build for linux/amd64 or linux/arm64")
                .usage();
        }
    }
    throw Error("unknown platform '{}'", text)
        .hint("{}", suggest(text, {"linux/amd64", "linux/arm64", "linux-x64", "linux-arm64", "windows-x64"}))
        .usage();
}

Platform Platform::host() {
#ifdef __aarch64__
    return {"linux", "arm64"};
#else
    return {"linux", "amd64"};
#endif
}

}  // namespace cudalayer
