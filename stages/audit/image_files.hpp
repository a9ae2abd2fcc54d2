#pragma once

#include "layers/rootfs/filesystem.hpp"
#include "layers/rootfs/loader.hpp"
#include "model/spec/library_rules.hpp"
#include "services/source/source.hpp"
#include "stages/audit/elf.hpp"

namespace cudalayer {

// An image's files as the loader sees them.
class ImageFiles : Immovable {
public:
    struct Library {
        SharedObject object;
        Strings opens;  // globs on the sonames that it opens at run time
    };

    // Reads every layer, and throws where one does not match its digest or its diff ID.
    // Each is unpacked in `scratch`.
    ImageFiles(const LibraryRules& rules, Source& source, const SourceImage& image, const fs::path& scratch,
               Reporter& reporter);

    const Filesystem& files() const { return files_; }
    // Null for a file that is missing, or that the loader would refuse.
    const Library* library(const std::string& path) const;

    // The path at which glibc's loader would find `name` for the last library of `chain`, each of which was loaded by
    // the one before it. With no chain, it is where a program's dlopen would find it.
    std::optional<std::string> search(const std::string& name, const Strings& chain) const;

private:
    void add_layer(Filesystem& files, std::size_t index, File& tar, const LibraryRules& rules);
    Strings expand(const Strings& folders, const std::string& library) const;

    Platform platform_;
    Filesystem files_;
    std::map<Filesystem::Location, Library> libraries_;
    std::optional<Loader> loader_;
};

}  // namespace cudalayer
