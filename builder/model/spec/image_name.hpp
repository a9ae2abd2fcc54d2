#pragma once

#include "layers/os/file.hpp"

namespace cudalayer {

// An image's place, as --base and IMAGE take it.
struct ImageName {
    enum class Kind { Minimal, Scratch, Registry, Layout, Archive };
    Kind kind = Kind::Minimal;
    std::string where;  // a reference, or an absolute path
    std::string tag;    // in a layout

    // Relative paths start at `folder`.
    static ImageName parse(std::string_view text, const fs::path& folder);
    // With paths relative to `folder`, where one is given.
    std::string str(const fs::path& folder = {}) const;
    bool is_built_in() const { return kind == Kind::Minimal || kind == Kind::Scratch; }
};

// A host's path as a spec or a lock in `folder` holds it: relative, with forward slashes. Whole where there is no
// folder.
std::string portable_path(const fs::path& path, const fs::path& folder);

}  // namespace cudalayer
