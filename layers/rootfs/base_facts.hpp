#pragma once

#include "layers/base/json_fwd.hpp"
#include "layers/rootfs/filesystem.hpp"
#include "layers/rootfs/loader_cache.hpp"

namespace cudalayer {

// A package of the minimal base.
struct SystemPackage {
    std::string name, version, arch, licence, sha256;
};
void to_json(Json& json, const SystemPackage& package);
void from_json(const Json& json, SystemPackage& package);

// All that the config layer and the checks need to know of a base, so that its layers are read once.
struct BaseFacts {
    std::string libc;    // "2.36" for glibc, "musl", or empty
    std::string python;  // "3.12", or empty
    std::vector<CacheEntry> libraries;
    Tree paths;  // what the base has at the paths that our layers touch; no content
    std::string ld_so_conf;
    std::vector<SystemPackage> packages;
};
void to_json(Json& json, const BaseFacts& facts);
void from_json(const Json& json, BaseFacts& facts);

// The Filesystem::Keep that scan_base needs.
std::string keep_for_scan(const ArchiveReader::Entry& entry, ArchiveReader& reader);
// `search_path` is the base's PATH.
BaseFacts scan_base(const Filesystem& files, const Platform& platform, const std::string& search_path);
// The folders that /etc/ld.so.conf and its includes name.
Strings loader_folders(const Filesystem& files);

// Refuses a base on which libraries that need glibc 2.`glibc_level` and `needed` would not load, or that has CUDA.
void check_base(const BaseFacts& facts, const Platform& platform, std::uint64_t glibc_level, const Strings& needed);

}  // namespace cudalayer
