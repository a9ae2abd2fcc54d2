#pragma once

#include <map>

#include "layers/rootfs/file_view.hpp"
#include "layers/rootfs/loader_cache.hpp"

namespace cudalayer {

// Where glibc's loader and its ldconfig look for libraries. Scanning a base, `verify` and `doctor` all go by it.
class Loader {
public:
    // `library_path` is LD_LIBRARY_PATH. Relative folders, and empty ones, count from the working folder.
    Loader(const FileView& files, Platform platform, std::string_view library_path, std::string working_folder = "/");

    // The paths that the loader would try for a name, in its order: a list for each of the asker's RPATH, the variable,
    // the asker's RUNPATH, the cache and the system. The asker's folders have $ORIGIN expanded.
    std::vector<Strings> candidate_paths(const std::string& name, const Strings& rpath = {},
                                         const Strings& runpath = {}) const;
    // The folders that ldconfig puts in the cache.
    Strings ldconfig_folders() const;
    // Every folder in which it finds libraries now, or would after ldconfig has run.
    Strings folders() const;

    // Nothing where /etc/ld.so.cache is missing or damaged, and the loader does without.
    const std::optional<std::vector<CacheEntry>>& cache() const { return cache_; }
    // What ldconfig would write there: sonames, but not the longer names that they link to.
    std::vector<CacheEntry> fresh_cache() const;

private:
    std::string absolute(const std::string& path) const;

    const FileView& files_;
    Platform platform_;
    std::string working_folder_;
    Strings system_folders_;
    Strings library_path_;
    std::optional<std::vector<CacheEntry>> cache_;
    std::map<std::string, std::string> cached_paths_;  // by name, of the entries for this platform
};

// The folders of a search path such as an RPATH. An empty one stands for the working folder, so it is kept.
Strings search_path_folders(std::string_view list, std::string_view separators = ":");

}  // namespace cudalayer
