#include "layers/rootfs/loader_cache.hpp"

#include "layers/util/error.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {
namespace {

constexpr std::string_view magic = "glibc-ld.so.cache1.1";
constexpr std::size_t header_size = 48;
constexpr std::size_t entry_size = 24;
constexpr std::size_t max_path_size = 4096;

// The order of the loader's binary search: runs of digits compare as numbers, and above every other character.
std::vector<std::pair<int, std::string>> sort_key(std::string_view name) {
    constexpr int number = 256;
    std::vector<std::pair<int, std::string>> key;
    while (!name.empty()) {
        const auto run = name.substr(0, name.find_first_not_of("0123456789"));
        const auto digits = run.substr(std::min(run.find_first_not_of('0'), run.size()));
        key.emplace_back(run.empty() ? static_cast<unsigned char>(name[0]) : number + static_cast<int>(digits.size()),
                         digits);
        name.remove_prefix(std::max<std::size_t>(run.size(), 1));
    }
    return key;
}

}  // namespace

Strings system_library_folders(const Platform& platform) {
    const auto triplet = platform.machine() + "-linux-gnu";
    return {"/lib/" + triplet, "/usr/lib/" + triplet, "/lib64", "/usr/lib64", "/lib", "/usr/lib"};
}

std::uint32_t loader_flags(const Platform& platform) { return platform.arch == "arm64" ? 0x0a03 : 0x0303; }

std::vector<CacheEntry> read_loader_cache(std::string_view bytes) {
    if (bytes.starts_with("ld.so-1.7.0")) {
        const auto old_size = 16 + 12 * read_le(bytes, 12, 4);
        bytes.remove_prefix(std::min<std::uint64_t>(bytes.size(), (old_size + 7) / 8 * 8));
    }
    if (!bytes.starts_with(magic)) throw Error("not a loader cache");
    const auto text_at = [&](std::size_t field) {
        const auto rest = bytes.substr(std::min<std::uint64_t>(read_le(bytes, field, 4), bytes.size()), max_path_size);
        if (!contains(rest, '\0')) throw Error("a name in the loader cache has no end");
        return std::string(rest.substr(0, rest.find('\0')));
    };
    std::vector<CacheEntry> entries;
    for (std::uint64_t i = 0, count = read_le(bytes, magic.size(), 4); i < count; ++i) {
        const auto at = header_size + i * entry_size;
        if (read_le(bytes, at + 16, 8) != 0) continue;
        entries.push_back({text_at(at + 4), text_at(at + 8), static_cast<std::uint32_t>(read_le(bytes, at, 4))});
    }
    return entries;
}

std::string write_loader_cache(std::vector<CacheEntry> entries) {
    std::stable_sort(entries.begin(), entries.end(), [](const CacheEntry& a, const CacheEntry& b) {
        return std::pair(sort_key(a.name), a.flags) > std::pair(sort_key(b.name), b.flags);
    });
    std::string table;
    std::string strings;
    for (const auto& entry : entries) {
        append_le(table, entry.flags, 4);
        for (const auto* text : {&entry.name, &entry.path}) {
            append_le(table, header_size + entries.size() * entry_size + strings.size(), 4);
            strings.append(*text).push_back('\0');
        }
        append_le(table, 0, 12);
    }
    std::string header(magic);
    append_le(header, entries.size(), 4);
    append_le(header, strings.size(), 4);
    header += '\2';  // little-endian
    header.resize(header_size, '\0');
    return header + table + strings;
}

}  // namespace cudalayer
