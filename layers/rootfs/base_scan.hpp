#pragma once

#include "layers/rootfs/base_facts.hpp"
#include "layers/rootfs/filesystem.hpp"

namespace cudalayer {

// Changes whenever a scan would find other facts, so that kept ones are not used for a new image.
constexpr int scan_version = 4;

struct ScanOptions {
    Platform platform;
    std::string search_path;   // the base's PATH
    std::string library_path;  // and its LD_LIBRARY_PATH
    Strings cuda_libraries;    // globs on names
    Strings bundled;           // globs on the paths of copies that do not count
};

// The Filesystem::Keep that scan_base needs.
std::string keep_for_scan(const ArchiveReader::Entry& entry, ArchiveReader& reader);
BaseFacts scan_base(const Filesystem& files, const ScanOptions& options);

}  // namespace cudalayer
