#pragma once

#include <variant>

#include "layers/compress/zip.hpp"
#include "layers/oci/platform.hpp"
#include "layers/python/venv_install.hpp"
#include "layers/rootfs/path_tree.hpp"
#include "layers/toolkit/driver_stub.hpp"
#include "layers/toolkit/toolkit_tree.hpp"
#include "layers/util/pin.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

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

// The folder that holds all of a part's files.
ImagePath root_of(const Part& part);

// For the toolkit's two schemes. Refuses, by name, a member that would escape the root, act as a whiteout or clash with
// another.
Placement place(const Zip& wheel, const Part& part);
// The same from the members' names alone.
Placement place_members(const Strings& members, const ToolkitTree& scheme, const Strings& exclude);

// Claims one file of a wheel in a venv. False where another wheel has it already, or this one has the same bytes twice.
bool claim_in_venv(PathTree& paths, const Pin& wheel, const InstalledFile& file);

// What a VenvInstall makes of the wheel. It throws what packing would, and reads only the wheel's small files.
InstalledFiles installed_files(const Zip& wheel, const Part& part);

}  // namespace cudalayer
