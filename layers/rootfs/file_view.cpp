#include "layers/rootfs/file_view.hpp"

#include "layers/os/file.hpp"

namespace cudalayer {

std::optional<ImagePath> HostFiles::resolve(std::string_view path) const {
    std::error_code absent;
    const auto real = fs::canonical(path, absent);
    return absent ? std::nullopt : std::optional<ImagePath>(real.generic_string());
}

Strings HostFiles::list(std::string_view folder) const {
    Strings names;
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(folder, absent)) names.push_back(entry.path().filename().string());
    std::sort(names.begin(), names.end());
    return names;
}

std::string HostFiles::content(std::string_view path) const {
    constexpr std::uint64_t limit = 16'000'000;
    return is_readable_file(path) ? read_file(path, limit) : "";
}

}  // namespace cudalayer
