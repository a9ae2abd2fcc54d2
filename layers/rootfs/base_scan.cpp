#include "layers/rootfs/base_scan.hpp"

#include <set>

#include "layers/base/error.hpp"
#include "layers/pack/wheel_layout.hpp"
#include "layers/wheel/version.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t max_conf_size = 65536;
constexpr std::string_view version_lead = "release version ";  // in libc's banner

// Outside the toolkit's root, the folders that our layers write into and the entries that they add to others.
constexpr std::array written_folders = {"usr/local/lib/R/site-library", "etc/ld.so.conf.d", "etc/profile.d"};
constexpr std::array written_entries = {"usr/local/cuda", "usr/local/include/CL", "usr/local/lib/libOpenCL.so",
                                        "etc/OpenCL/vendors/nvidia.icd"};

std::string glibc_version(std::string_view libc) {
    const auto at = libc.find(version_lead);
    const auto rest = at == std::string_view::npos ? "" : libc.substr(at + version_lead.size(), 20);
    const auto parts = split(rest.substr(0, rest.find_first_not_of("0123456789.")), ".");
    return parts.size() >= 2 ? parts[0] + "." + parts[1] : "";
}

void read_conf(const Filesystem& files, const std::string& path, std::set<std::string>& seen, Strings& folders) {
    if (!seen.insert(files.resolve(path).value_or("")).second) return;
    for (const auto& line : split(files.content(path), "\n")) {
        const auto words = split(split_once(line, "#").first, " \t");
        if (words.size() == 1 && words[0].starts_with('/')) folders.push_back(words[0]);
        if (words.size() != 2 || words[0] != "include") continue;
        const auto pattern = words[1].starts_with('/') ? words[1] : parent_of(path) + "/" + words[1];
        for (const auto& name : files.list(parent_of(pattern))) {
            if (matches_any(name, {name_of(pattern)})) read_conf(files, parent_of(pattern) + "/" + name, seen, folders);
        }
    }
}

// The folders that /etc/ld.so.conf and its includes name, and then the loader's own.
Strings ldconfig_folders(const Filesystem& files, const Platform& platform) {
    std::set<std::string> seen;
    Strings folders;
    read_conf(files, "/etc/ld.so.conf", seen, folders);
    for (const auto& folder : system_library_folders(platform)) folders.push_back(folder);
    return folders;
}

// What ldconfig would list: sonames, but not the longer names that they link to.
std::vector<CacheEntry> libraries_in_folders(const Filesystem& files, const Platform& platform) {
    std::vector<CacheEntry> entries;
    std::set<std::string> seen;
    for (const auto& folder : ldconfig_folders(files, platform)) {
        const auto names = files.list(folder);
        const auto path_of = [&](const std::string& name) { return fmt::format("{}/{}", folder, name); };
        for (const auto& name : names) {
            const auto target = files.resolve(path_of(name));
            if (contains(name, ".so.") && target && name_of(*target) != name) seen.insert(name_of(*target));
        }
        for (const auto& name : names) {
            if (is_library_name(name) && files.find(path_of(name)) != nullptr && seen.insert(name).second) {
                entries.push_back({name, path_of(name), loader_flags(platform)});
            }
        }
    }
    return entries;
}

void find_libraries(const Filesystem& files, const Platform& platform, BaseFacts& facts) {
    const auto present = libraries_in_folders(files, platform);
    try {
        facts.libraries = read_loader_cache(files.content("etc/ld.so.cache"));
    } catch (const Error&) {
        facts.libraries = present;  // the loader too does without a cache that is missing or damaged
        return;
    }
    std::set<std::string> served;
    for (const auto& entry : facts.libraries) {
        if (entry.flags != loader_flags(platform)) continue;
        if (files.find(entry.path) != nullptr) {
            served.insert(entry.name);
        } else {
            facts.stale_libraries.emplace(entry.name, std::nullopt);
        }
    }
    for (const auto& entry : present) facts.stale_libraries[entry.name] = entry.path;
    std::erase_if(facts.stale_libraries, [&](const auto& library) { return served.contains(library.first); });
}

std::string find_libc(const Filesystem& files, const Platform& platform, const BaseFacts& facts) {
    for (const auto& entry : facts.libraries) {
        if (entry.name != "libc.so.6" || entry.flags != loader_flags(platform)) continue;
        if (auto version = glibc_version(files.content(entry.path)); !version.empty()) return version;
    }
    return files.find("lib/ld-musl-" + platform.machine() + ".so.1") != nullptr ? "musl" : "";
}

std::string python_series(const Filesystem& files, const std::string& search_path) {
    for (const auto& folder : split(search_path, ":")) {
        const auto program = files.resolve(folder + "/python3");
        const auto version = Version::try_parse(split_once(name_of(program.value_or("")), "python").second);
        if (version && version->release.size() == 2) return version->series();
    }
    return "";
}

// Notes what the base has at `path` and at each folder above it.
void note_path(const Filesystem& files, std::string path, BaseFacts& facts) {
    for (; !path.empty(); path = parent_of(path)) {
        const auto found = files.entries().find(path);
        if (found == files.entries().end()) continue;
        const auto& inode = *found->second;
        facts.paths[path] = {inode.kind, inode.mode, "", inode.uid, inode.gid};
    }
}

void note_folder(const Filesystem& files, std::string folder, BaseFacts& facts) {
    for (; !folder.empty(); folder = parent_of(folder)) {
        const auto real = files.destination(folder).value_or(folder);
        if (real != folder) facts.linked_folders[folder] = real;
        note_path(files, folder, facts);
        note_path(files, real, facts);
    }
}

void find_nvidia_files(const Filesystem& files, const ScanOptions& options, BaseFacts& facts) {
    auto searched = ldconfig_folders(files, options.platform);
    for (const auto& folder : split(options.library_path, ":;")) searched.push_back(folder);
    for (const auto& entry : facts.libraries) {
        if (is_driver_name(entry.name)) searched.push_back(parent_of(entry.path));
    }
    std::set<std::string> on_loader_path;
    for (const auto& folder : searched) on_loader_path.insert(files.resolve(folder).value_or(folder));

    std::set<std::string> cuda_folders;
    std::set<std::string> driver_folders;
    for (const auto& [path, inode] : files.entries()) {
        const auto name = name_of(path);
        if (inode->kind == Node::Kind::Folder || !is_library_name(name)) continue;
        if (is_driver_name(name) && on_loader_path.contains(parent_of(path))) {
            facts.driver_files.push_back(path);
            note_path(files, parent_of(path), facts);
        } else if (is_driver_name(name)) {
            driver_folders.insert(parent_of(path));
        } else if (matches_any(name, options.cuda_libraries) && !matches_any(path, options.bundled)) {
            cuda_folders.insert(parent_of(path));
        }
    }
    facts.cuda_folders.assign(cuda_folders.begin(), cuda_folders.end());
    facts.other_driver_folders.assign(driver_folders.begin(), driver_folders.end());
}

}  // namespace

// /etc and its ld.so.conf.d may be links to anywhere, so these go by a file's name. Of libc, the version is kept.
std::string keep_for_scan(const ArchiveReader::Entry& entry, ArchiveReader& reader) {
    const auto name = name_of(entry.path);
    if (name == "libc.so.6" || matches_any(name, {"libc-2.*.so"}))
        return std::string(version_lead) + glibc_version(reader.read());
    const bool is_conf = entry.size <= max_conf_size && (name.ends_with(".conf") || contains(entry.path, "ld.so.conf"));
    return is_conf || name == "ld.so.cache" ? reader.read() : "";
}

BaseFacts scan_base(const Filesystem& files, const ScanOptions& options) {
    BaseFacts facts{.python = python_series(files, options.search_path), .ld_so_conf = files.content("etc/ld.so.conf")};
    find_libraries(files, options.platform, facts);
    facts.mend_libraries({"libc.so.6"}, options.platform);
    facts.libc = find_libc(files, options.platform, facts);
    for (const auto* folder : written_folders) note_folder(files, folder, facts);
    for (const auto* entry : written_entries) {
        note_folder(files, parent_of(entry), facts);
        note_path(files, facts.real_path(entry), facts);
    }
    find_nvidia_files(files, options, facts);
    return facts;
}

}  // namespace cudalayer
