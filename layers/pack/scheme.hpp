#pragma once

#include <variant>

#include "layers/compress/zip.hpp"
#include "layers/oci/platform.hpp"
#include "layers/pack/tar.hpp"
#include "layers/util/pin.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

// Where the toolkit lies in an image.
inline const ImagePath cuda_root = "usr/local/cuda";

// An NVIDIA wheel's files, in the tree of a CUDA toolkit.
struct ToolkitTree {
    std::string component;
    bool windows = false;
};

// None of the wheel's files, but a libcuda for linkers, made from its cuda.h.
struct DriverStub {
    Platform platform;
};

// Any wheel, as an installer puts it into a venv.
struct VenvInstall {
    ImagePath venv;
    std::string python;  // "3.12"
};

// None of the wheel's files, but the bytecode of the modules that `install` gives.
struct Bytecode {
    VenvInstall install;
    std::string interpreter;  // "3.12.4"
};

// Where a wheel's members go, with their modes and links.
using Scheme = std::variant<ToolkitTree, DriverStub, VenvInstall, Bytecode>;

// One wheel's share of a layer or a folder.
struct Part {
    Pin wheel;
    Scheme scheme;
    Strings exclude;  // globs on file names

    bool is_driver_stub() const { return std::holds_alternative<DriverStub>(scheme); }
    // Only the toolkit's wheels have WheelFacts.
    bool has_facts() const { return std::holds_alternative<ToolkitTree>(scheme); }
    // A hash of all that decides its files.
    Digest key() const;
};
// A part's JSON leaves out the platform, which the reader supplies.
Json part_to_json(const Part& part);
Part part_from_json(const Json& json, const Platform& platform);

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

// For the toolkit's two schemes. Refuses, by name, a member that would escape the root, act as a whiteout or clash with
// another.
Placement place(const Zip& wheel, const Part& part);

}  // namespace cudalayer
