#include "layers/os/file.hpp"

#include "layers/os/failure.hpp"
#include "layers/os/system.hpp"
#include "layers/util/json.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {
namespace {

// `bytes` starts with a byte-order mark.
std::string from_utf16(std::string_view bytes, const fs::path& file) try {
    if (bytes.size() % 2 != 0) throw std::range_error("half a character");
    std::u16string units;
    for (std::size_t at = 2; at < bytes.size(); at += 2) {
        const auto unit = read_le(bytes, at, 2);
        units += static_cast<char16_t>(bytes[0] == '\xff' ? unit : unit << 8U | unit >> 8U);
    }
    return fs::path(units).string();
} catch (const std::runtime_error&) {
    throw Error("{}: not valid UTF-8 or UTF-16", file.string()).hint("save the file as UTF-8").usage();
}

bool starts_with_drive(std::string_view typed) { return matches(typed, R"([A-Za-z]:[\\/]*)"); }

}  // namespace

std::string read_file(const fs::path& path, std::uint64_t limit) {
    File file(path);
    std::string bytes;
    std::string buffer(16384, '\0');
    while (const auto count = file.read_next(buffer)) {
        bytes.append(buffer, 0, count);
        if (bytes.size() > limit) throw Error("{} is over the limit of {}", path.string(), human_size(limit)).usage();
    }
    return bytes;
}

std::string read_text(const fs::path& path, std::uint64_t limit) {
    auto text = read_file(path, limit);
    // PowerShell's `>` writes UTF-16 with a byte-order mark.
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) text = from_utf16(text, path);
    std::size_t number = 1;
    for (std::string_view rest = text; !rest.empty(); ++number) {
        if (!is_utf8(take_until(rest, '\n')))
            throw Error("{}:{}: not valid UTF-8", path.string(), number).hint("save the file as UTF-8").usage();
    }
    return text.starts_with("\xef\xbb\xbf") ? text.substr(3) : text;
}

BlobId hash_file(const fs::path& path) {
    HashSink hash;
    File(path).copy_all(hash);
    return hash.finish();
}

bool is_windows_path(std::string_view typed) {
    return on_windows && (starts_with_drive(typed) || contains(typed, '\\'));
}

fs::path typed_path(const std::string& typed) {
    if (!on_windows && starts_with_drive(typed))
        throw Error("{} is a Windows path", typed).hint("in WSL, drive C: is /mnt/c").usage();
    const bool is_at_home = typed.starts_with("~/") || (on_windows && typed.starts_with("~\\"));
    return is_at_home ? home_folder().value + typed.substr(1) : typed;
}

fs::path full_path(const fs::path& path) {
    const auto full = fs::absolute(path).lexically_normal();
    return full.has_filename() ? full : full.parent_path();
}

std::optional<ImagePath> path_within(const fs::path& path, const fs::path& folder) {
    const auto relative = path.lexically_relative(folder);
    if (relative.empty() || *relative.begin() == "..") return std::nullopt;
    return relative.generic_string();
}

fs::path link_target(const fs::path& path) {
    constexpr int max_links = 40;
    auto target = fs::absolute(path);
    if (!target.has_filename()) target = target.parent_path();
    std::error_code absent;
    for (int links = 0; fs::is_symlink(target, absent); ++links) {
        if (links == max_links)
            throw_system_failure("follow", path.string(), make_error_code(std::errc::too_many_symbolic_link_levels));
        target = target.parent_path() / fs::read_symlink(target);
        if (!target.has_filename()) target = target.parent_path();
    }
    // Only the file system knows where ".." leads from a linked folder.
    const bool climbs = contains(target, "..");
    return full_path(climbs ? fs::weakly_canonical(target) : target);
}

}  // namespace cudalayer
