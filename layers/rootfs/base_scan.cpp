#include "layers/rootfs/base_scan.hpp"

#include <set>

#include "layers/python/version.hpp"
#include "layers/rootfs/loader.hpp"
#include "layers/toolkit/toolkit_tree.hpp"
#include "layers/util/error.hpp"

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

// Notes what the base has at `path` and at each folder above it.
void note_path(const Filesystem& files, ImagePath path, BaseFacts& facts) {
    for (; !path.is_root(); path = path.parent()) {
        const auto found = files.entries().find(path);
        if (found == files.entries().end()) continue;
        const auto& inode = *found->second;
        facts.paths[path] = {inode.kind, inode.mode, "", inode.uid, inode.gid};
    }
}

void note_folder(const Filesystem& files, ImagePath folder, BaseFacts& facts) {
    for (; !folder.is_root(); folder = folder.parent()) {
        const auto walk = files.walk(folder.str());
        const auto real = walk.found() || walk.end == Walk::End::Missing ? walk.path : folder;
        if (real != folder) facts.linked_folders[folder] = real;
        note_path(files, folder, facts);
        note_path(files, real, facts);
    }
}

// Debian and Fedora keep what pip installs apart from their own packages.
ImagePath site_packages_of(const Filesystem& files, const ImagePath& prefix, const std::string& series) {
    const auto library = "lib/python" + series;
    if (prefix != "usr") return prefix / library / "site-packages";
    if (files.exists("etc/debian_version")) return prefix / "local" / library / "dist-packages";
    return prefix / (files.exists("etc/redhat-release") ? "local" : "") / library / "site-packages";
}

void find_python(const Filesystem& files, const std::string& search_path, BaseFacts& facts) {
    for (const auto& folder : split(search_path, ":")) {
        const auto program = files.resolve(folder + "/python3").value_or("");
        const auto version = Version::try_parse(split_once(program.name(), "python").second);
        if (!version || version->release.size() != 2) continue;
        facts.python = version->series();

        const auto own_prefix = program.parent().parent();
        const auto venv = ImagePath(folder).parent();
        const bool is_in_venv = files.exists((venv / "pyvenv.cfg").str());
        PythonPaths paths{program, site_packages_of(files, is_in_venv ? venv : own_prefix, facts.python)};
        for (const auto& site : {own_prefix / "lib/python3/dist-packages",
                                 own_prefix / ("lib/python" + facts.python) / "site-packages", paths.site_packages}) {
            if (files.exists((site / "pip/__main__.py").str())) paths.pip = site / "pip";
        }
        note_folder(files, paths.site_packages / "nvidia", facts);
        facts.python_paths = paths;
        return;
    }
}

// An R is known by its package `base`. A conda's cache of packages may hold another, which nothing runs.
void find_r(const Filesystem& files, BaseFacts& facts) {
    for (const auto& entry : files.entries()) {
        const auto& path = entry.first;
        if (!path.str().ends_with("/R/library/base/DESCRIPTION") || contains(path.str(), "/pkgs/")) continue;
        facts.r_libraries.insert(path.parent().parent());
        note_folder(files, path.parent().parent(), facts);
    }
}

// A place may hold a venv already.
void note_place(const Filesystem& files, const ImagePath& place, BaseFacts& facts) {
    note_folder(files, place / ("lib/python" + facts.python) / "site-packages/nvidia", facts);
    note_folder(files, place / "bin", facts);
    note_path(files, facts.real_path(place / "pyvenv.cfg"), facts);
}

// Any place may lie in one of these, such as /tmp, a home, or the link /lib.
void note_special_folders(const Filesystem& files, BaseFacts& facts) {
    for (const auto& [path, inode] : files.entries()) {
        if (!path.parent().parent().is_root()) continue;
        const auto* found = files.find(path.str());
        if (found == nullptr || found->kind != Node::Kind::Folder) continue;
        if (inode->kind == Node::Kind::Link || inode->mode != 0755 || inode->uid != 0 || inode->gid != 0)
            note_folder(files, path, facts);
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
            note_path(files, path.parent(), facts);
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
    const bool is_conf =
        entry.size <= max_conf_size && (name.ends_with(".conf") || contains(entry.path.str(), "ld.so.conf"));
    return is_conf || name == "ld.so.cache" ? reader.read() : "";
}

BaseFacts scan_base(const Filesystem& files, const ScanOptions& options) {
    const Loader loader(files, options.platform, options.library_path);
    BaseFacts facts{
        .ld_so_conf = files.content("etc/ld.so.conf"), .places = options.places, .scan_version = scan_version};
    find_libraries(files, loader, options.platform, facts);
    facts.mend_libraries({"libc.so.6"}, options.platform);
    facts.libc = find_libc(files, options.platform, facts);
    for (const auto* folder : written_folders) note_folder(files, folder, facts);
    for (const auto* entry : written_entries) {
        note_folder(files, parent_of(entry), facts);
        note_path(files, facts.real_path(entry), facts);
    }
    find_python(files, options.search_path, facts);
    find_r(files, facts);
    for (const auto& place : options.places) note_place(files, place, facts);
    note_special_folders(files, facts);
    find_nvidia_files(files, loader, options, facts);
    return facts;
}

}  // namespace cudalayer
