#pragma once

#include <map>

#include "layers/rootfs/file_view.hpp"
#include "layers/rootfs/loader_cache.hpp"

namespace cudalayer {

// Where glibc's loader and its ldconfig look for libraries. Scanning a base, `verify` and `doctor` all go by it.
class Loader {
public:
    // `library_path` is LD_LIBRARY_PATH.
    Loader(const FileView& files, Platform platform, std::string_view library_path);

    // The files of that name that the loader would try, in its order. The asker's folders have $ORIGIN expanded.
    Strings candidates(const std::string& name, const Strings& rpath = {}, const Strings& runpath = {}) const;
    // Every folder in which it finds libraries now, or would after ldconfig has run.
    Strings folders() const;

    // Nothing where /etc/ld.so.cache is missing or damaged, and the loader does without.
    const std::optional<std::vector<CacheEntry>>& cache() const { return cache_; }
    // What ldconfig would write there: sonames, but not the longer names that they link to.
    std::vector<CacheEntry> fresh_cache() const;

private:
    Strings ldconfig_folders() const;

    const FileView& files_;
    Platform platform_;
    Strings library_path_;
    std::optional<std::vector<CacheEntry>> cache_;
    std::map<std::string, std::string> cached_paths_;  // by name, of the entries for this platform
};

}  // namespace cudalayer
