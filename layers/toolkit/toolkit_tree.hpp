#pragma once

#include "layers/pack/scheme.hpp"

// The scheme of NVIDIA's wheels. It goes by the members' names alone, so it can be applied without the wheel.
namespace cudalayer {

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
