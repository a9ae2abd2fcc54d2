#include "layers/oci/platform.hpp"

#include "layers/base/error.hpp"
#include "layers/base/text.hpp"

namespace cudalayer {

Platform Platform::parse(std::string_view text) {
    auto parts = split(lower(text), "/-");
    if (parts.size() == 1) parts.insert(parts.begin(), "linux");
    if (parts.size() == 3 && parts[1] == "arm64" && parts[2] == "v8") parts.pop_back();
    if (parts.size() == 2) {
        const bool amd64 = contains(Strings{"amd64", "x64", "x86_64"}, parts[1]);
        const bool arm64 = contains(Strings{"arm64", "aarch64"}, parts[1]);
        if (parts[0] == "linux" && (amd64 || arm64)) return {"linux", amd64 ? "amd64" : "arm64"};
        if (parts[0] == "windows" && amd64) return {"windows", "amd64"};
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
