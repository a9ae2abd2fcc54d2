#pragma once

#include <optional>

#include "layers/util/node.hpp"
#include "layers/util/text.hpp"

// The scheme of NVIDIA's wheels. It goes by the members' names alone, so it can be applied without the wheel.
namespace cudalayer {

// Where the toolkit lies in an image.
inline const ImagePath cuda_root = "usr/local/cuda";

// An NVIDIA wheel's files, in the tree of a CUDA toolkit.
struct ToolkitTree {
    std::string component;
    bool windows = false;
};

// What a scheme makes of a wheel.
struct Placement {
    struct Entry {
        ImagePath path;  // below `root`
        Node node;
        std::optional<std::size_t> member;  // the one with the content, where the node does not hold it
    };
    ImagePath root;
    std::vector<Entry> entries;  // in the order of the layer; no folders
};

// "nvidia/cudnn/lib/x" is "lib/x" in the folder "nvidia/cudnn", and "cusparselt/lib/x" likewise.
struct Payload {
    std::string folder, path;
};
Payload split_payload(const std::string& member);

// Files in the order of `members`, and then links by name.
Placement place_in_toolkit(const Strings& members, const ToolkitTree& scheme, const Strings& exclude);

// The name that a member has in the toolkit's lib64, where it is a shared library there.
std::optional<std::string> toolkit_library(const std::string& member);
// What the loader's cache lists for these libraries: those that are not excluded, and their links. Sorted.
Strings loadable_names(const Strings& libraries, const Strings& exclude);

// True for a member that holds the wheel's licence.
bool is_licence_member(const std::string& member);
// True for a file name that ldconfig takes for a shared library.
bool is_library_name(std::string_view name);

}  // namespace cudalayer
