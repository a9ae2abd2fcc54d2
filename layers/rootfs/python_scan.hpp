#pragma once

#include "layers/rootfs/base_facts.hpp"
#include "layers/rootfs/filesystem.hpp"

namespace cudalayer {

// Finding a base's Python without running it, since it may be for another CPU.

// What find_python() needs to have kept of a file. Nothing where it has no use for the file.
std::optional<std::string> keep_for_python(const ArchiveReader::Entry& entry, ArchiveReader& reader);

// Adds the first python3 of `search_path` to facts whose libraries are known.
void find_python(const Filesystem& files, const std::string& search_path, BaseFacts& facts);

}  // namespace cudalayer
