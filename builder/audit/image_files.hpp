#pragma once

#include "builder/audit/elf.hpp"
#include "builder/resolve/services.hpp"
#include "builder/source/source.hpp"
#include "builder/spec/library_rules.hpp"
#include "layers/rootfs/filesystem.hpp"
#include "layers/rootfs/loader_cache.hpp"

namespace cudalayer {

// An image's files as the loader sees them.
class ImageFiles {
public:
    struct Library {
        SharedObject object;
        Strings opens;  // globs on the sonames that it opens at run time
    };

    // Reads every layer, and throws where one does not match its digest or its diff ID.
    ImageFiles(Services& services, const LibraryRules& rules, Source& source, const SourceImage& image);

    const Filesystem& files() const { return files_; }
    // Null for a file that is missing, or that the loader would refuse.
    const Library* library(const std::string& path) const;

    // The path at which glibc's loader would find `name` for the last library of `chain`, each of which was loaded by
    // the one before it. With no chain, it is where a program's dlopen would find it.
    std::optional<std::string> search(const std::string& name, const Strings& chain) const;

private:
    void add_layer(Services& services, const LibraryRules& rules, Package& blob, std::size_t index,
                   const Digest& diff_id);
    Strings expand(const Strings& folders, const std::string& library) const;

    Platform platform_;
    Strings library_path_;
    Filesystem files_;
    std::map<Filesystem::Location, Library> libraries_;
    std::vector<CacheEntry> cache_;
};

}  // namespace cudalayer
