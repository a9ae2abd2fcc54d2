#pragma once

#include "layers/base/text.hpp"
#include "layers/oci/platform.hpp"
#include "layers/pack/tar.hpp"
#include "layers/wheel/zip.hpp"

namespace cudalayer {

// Where the toolkit lies in an image.
inline const std::string cuda_root = "usr/local/cuda";

// All that decides a layer's tar, besides the wheel and the format's version.
struct Recipe {
    std::string component;
    Strings exclude;           // globs on file names
    bool driver_stub = false;  // instead of the wheel's files, a libcuda stub made from its cuda.h
    Platform platform;
};

// Where a wheel's files go, relative to the toolkit's root.
struct WheelLayout {
    struct Entry {
        std::string path;
        Node node;
        const ZipMember* member = nullptr;  // the content, where the node does not hold it
    };
    std::vector<Entry> entries;  // files in the wheel's order, then links by name; no folders
    std::string folder;          // the wheel's own, such as "nvidia/cudnn"
};

// Refuses, by name, a member that would escape the root, act as a whiteout or clash with another.
WheelLayout lay_out(const Zip& wheel, const Recipe& recipe);

// True for a file name that ldconfig takes for a shared library.
bool is_library_name(std::string_view name);

}  // namespace cudalayer
