#pragma once

#include <set>

#include "layers/rootfs/known_paths.hpp"
#include "layers/rootfs/loader_cache.hpp"
#include "layers/util/json_fwd.hpp"
#include "layers/util/reporter.hpp"

namespace cudalayer {

// A package of the minimal base.
struct SystemPackage {
    std::string name, version, arch, licence, sha256;
};
void to_json(Json& json, const SystemPackage& package);
void from_json(const Json& json, SystemPackage& package);

// Where the Python on a base's PATH lies.
struct PythonPaths {
    ImagePath program;        // with its links followed
    ImagePath site_packages;  // the folder that its pip installs into
    ImagePath pip;            // pip's own package; the root where there is none
};

// All that the config layer and the checks need to know of a base, so that its layers are read once.
struct BaseFacts {
    std::string libc;    // "2.36" for glibc, "musl", or empty
    std::string python;  // "3.12.4"; "3.12" where the patch level cannot be read; or empty
    std::vector<CacheEntry> libraries;
    BasePaths::Shared paths = std::make_shared<KnownPaths>(KnownPaths{.is_whole = true});
    std::string ld_so_conf;
    std::vector<SystemPackage> packages;
    // The libraries on which its loader cache is wrong, each with its true path, or none where it is gone.
    std::map<std::string, std::optional<std::string>> stale_libraries;
    std::set<ImagePath> driver_files;          // copies of libcuda on the loader's path, which the config layer removes
    std::set<ImagePath> other_driver_folders;  // where it has libcuda off that path
    std::set<ImagePath> cuda_folders;          // where it has CUDA libraries of its own
    std::optional<PythonPaths> python_paths;
    std::set<ImagePath> r_libraries;  // of each R that it has, the folder with R's own packages
    int scan_version = 0;             // of the scan that found all this

    // The same facts, with `libraries` put right on these names.
    BaseFacts mended(const Strings& names, const Platform& platform) const;
};
void to_json(Json& json, const BaseFacts& facts);
void from_json(const Json& json, BaseFacts& facts);

// True for the driver's own library, under any of its names.
inline bool is_driver_name(const std::string& name) { return name == "libcuda.so" || name.starts_with("libcuda.so."); }

// Says what a base brings that the config layer removes, or that `verify` would reject. `env` is what the user sets.
void report_base_hazards(const BaseFacts& facts, const std::map<std::string, std::string>& env, Reporter& reporter);

// Refuses a base on which libraries that need glibc 2.`glibc_level` and `needed` would not load, or that has CUDA.
void check_base(const BaseFacts& facts, BasePaths& paths, const Platform& platform, std::uint64_t glibc_level,
                const Strings& needed);

}  // namespace cudalayer
