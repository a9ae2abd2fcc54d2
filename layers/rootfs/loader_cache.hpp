#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "layers/oci/platform.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

// One line of `ldconfig -p`.
struct CacheEntry {
    std::string name;
    std::string path;
    std::uint32_t flags = 0;

    bool operator==(const CacheEntry&) const = default;
};

// Where the loader looks after its cache, on Debian or on Red Hat.
Strings system_library_folders(const Platform& platform);

// The flags of a library that the platform's own loader takes.
std::uint32_t loader_flags(const Platform& platform);

// Reads an /etc/ld.so.cache, also one that starts with the table of glibc before 2.32.
// Entries for optional CPU features are left out: each has a plain twin.
std::vector<CacheEntry> read_loader_cache(std::string_view bytes);

// Writes the format of glibc 2.32, which 2.28 reads too. Of entries with one name, the loader takes the earlier.
std::string write_loader_cache(std::vector<CacheEntry> entries);

}  // namespace cudalayer
