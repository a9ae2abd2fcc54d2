#pragma once

#include "builder/stages/verify/python_packages.hpp"
#include "layers/config/contents.hpp"
#include "layers/rootfs/loader.hpp"

namespace cudalayer {

// What a system holds that bears on loading CUDA. Every check starts from it.
struct Survey : Immovable {
    Survey(const System& files, const LoadRules& known);

    const System& system;
    const LoadRules& rules;
    const std::vector<ImagePath> paths;
    const Loader loader;
    const PythonPackages python;
    const std::multimap<ImagePath, const Binary*> removed;

    std::optional<Contents> contents;  // where cudalayer made the toolkit
    ImagePath toolkit_folder;          // its lib64, with links followed
    // Every ELF file for this CPU, with each path that it has.
    std::map<const Binary*, std::vector<ImagePath>> binaries;
    // By name, the files and links that are named like a library.
    std::multimap<std::string, ImagePath> named;
    // The files of CUDA's libraries, whole or not. Hard links count once.
    std::vector<ImagePath> cuda_libraries;
    // False for an image that is for COPY --from or a volume. The C library is then the receiver's to bring.
    bool has_c_library = false;

    bool is_in_toolkit(const ImagePath& path) const { return path.parent() == toolkit_folder; }
    bool is_cudnn_jit(const ImagePath& path) const;
    // True for a file that is bundled, cached or optional, so that nothing depends on its loading.
    bool may_fail(const ImagePath& path) const;
    // The copies that the loader could load, if it found them.
    std::vector<ImagePath> whole_copies(const std::string& glob) const;
    std::set<std::uint64_t> generations() const;
};

}  // namespace cudalayer
