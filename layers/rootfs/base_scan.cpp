#include "layers/rootfs/base_scan.hpp"

#include <set>

#include "layers/python/dist_info.hpp"
#include "layers/rootfs/loader.hpp"
#include "layers/rootfs/python_scan.hpp"
#include "layers/toolkit/toolkit_tree.hpp"
#include "layers/util/error.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t max_conf_size = 65536;
constexpr std::string_view version_lead = "release version ";  // in libc's banner

std::string glibc_version(std::string_view libc) {
    const auto at = libc.find(version_lead);
    const auto rest = at == std::string_view::npos ? "" : libc.substr(at + version_lead.size(), 20);
    const auto parts = split(rest.substr(0, rest.find_first_not_of("0123456789.")), ".");
    return parts.size() >= 2 ? parts[0] + "." + parts[1] : "";
}

void find_libraries(const Filesystem& files, const Loader& loader, const Platform& platform, BaseFacts& facts) {
    const auto present = loader.fresh_cache();
    facts.libraries = loader.cache().value_or(present);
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

// The config layer adds to the first two. A RECORD says what to remove where a package is installed again.
bool is_read_later(const ImagePath& path) {
    const auto name = path.name();
    if (name == "RECORD") return contains(path.str(), "/site-packages/");
    // A folder of programs, or of PAM's rules, has a passwd too.
    return (name == "passwd" || name == "group") &&
           !matches_any(path.parent().name(), {"bin", "sbin", "pam.d", "completions"});
}

KnownPaths paths_of(const Filesystem& files) {
    KnownPaths paths{.is_whole = true};
    for (const auto& [path, inode] : files.entries()) {
        paths.nodes.emplace_hint(paths.nodes.end(), path, inode->without_content());
        if (inode->kind != Node::Kind::File || !is_read_later(path)) continue;
        const auto venv = split_once(path.str(), "/lib/python").first;
        if (path.name() != "RECORD" || files.exists(venv + "/pyvenv.cfg")) paths.texts[path] = inode->data;
    }
    return paths;
}

// An R is known by its package `base`. A conda's cache of packages may hold another, which nothing runs.
void find_r(const Filesystem& files, BaseFacts& facts) {
    for (const auto& entry : files.entries()) {
        const auto& path = entry.first;
        if (!path.str().ends_with("/R/library/base/DESCRIPTION") || contains(path.str(), "/pkgs/")) continue;
        facts.r_libraries.insert(path.parent().parent());
    }
}

void find_nvidia_files(const Filesystem& files, const Loader& loader, const ScanOptions& options, BaseFacts& facts) {
    std::set<ImagePath> on_loader_path;
    for (const auto& folder : loader.folders()) on_loader_path.insert(files.resolve(folder).value_or(folder));
    for (const auto& [path, inode] : files.entries()) {
        const auto name = path.name();
        if (inode->kind == Node::Kind::Folder || !is_library_name(name)) continue;
        if (is_driver_name(name) && on_loader_path.contains(path.parent())) {
            facts.driver_files.insert(path);
        } else if (is_driver_name(name)) {
            facts.other_driver_folders.insert(path.parent());
        } else if (matches_any(name, options.cuda_libraries) && !matches_any(path.str(), options.bundled)) {
            facts.cuda_folders.insert(path.parent());
        }
    }
}

}  // namespace

// /etc and its ld.so.conf.d may be links to anywhere, so these go by a file's name. Of libc, the version is kept.
std::string keep_for_scan(const ArchiveReader::Entry& entry, ArchiveReader& reader) {
    const auto name = entry.path.name();
    if (name == "libc.so.6" || matches_any(name, {"libc-2.*.so"}))
        return std::string(version_lead) + glibc_version(reader.read());
    if (name == "RECORD" && is_read_later(entry.path)) return join(InstallRecord::paths_in(reader.read()), "\n");
    if (is_read_later(entry.path)) return reader.read();
    if (auto kept = keep_for_python(entry, reader)) return *kept;
    const bool is_conf =
        entry.size <= max_conf_size && (name.ends_with(".conf") || contains(entry.path.str(), "ld.so.conf"));
    return is_conf || name == "ld.so.cache" ? reader.read() : "";
}

BaseFacts scan_base(const Filesystem& files, const ScanOptions& options) {
    const Loader loader(files, options.platform, options.library_path);
    BaseFacts facts{.paths = std::make_shared<KnownPaths>(paths_of(files)),
                    .ld_so_conf = files.content("etc/ld.so.conf"),
                    .scan_version = scan_version};
    find_libraries(files, loader, options.platform, facts);
    facts = facts.mended({"libc.so.6"}, options.platform);
    facts.libc = find_libc(files, options.platform, facts);
    find_python(files, options.search_path, facts);
    find_r(files, facts);
    find_nvidia_files(files, loader, options, facts);
    return facts;
}

}  // namespace cudalayer
