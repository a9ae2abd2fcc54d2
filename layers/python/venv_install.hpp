#pragma once

#include "layers/compress/zip.hpp"
#include "layers/util/error.hpp"
#include "layers/util/node.hpp"
#include "layers/util/pin.hpp"

namespace cudalayer {

// The scheme of any wheel in a venv, by the specification of the binary distribution format.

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

// Takes what installing a wheel makes.
class InstallTarget {
public:
    virtual ~InstallTarget() = default;
    // Returns what identifies the member's content.
    virtual BlobId add_member(const ImagePath& path, const Node& node, const Zip& wheel, const ZipMember& member) = 0;
    virtual void add_node(const ImagePath& path, const Node& node) = 0;
};

struct PlacedMember {
    ImagePath path;  // from the image's root
    const ZipMember* member;
};

// Where each member goes, by its name alone. A member that would escape the venv or act as a whiteout is an Unfit
// error.
std::vector<PlacedMember> place_in_venv(const Zip& wheel, const Pin& pin, const VenvInstall& scheme);

// The members come first and in their own order, so that a wheel can be installed while it downloads.
void install_wheel(const Zip& wheel, const Pin& pin, const VenvInstall& scheme, InstallTarget& target);

// The error for a wheel that is whole, but cannot be installed.
Error unfit(Error error);

// One file of an installed wheel, as far as it takes to see whether another wheel has other bytes there.
struct InstalledFile {
    ImagePath path;
    std::uint32_t crc = 0;
};
using InstalledFiles = std::vector<InstalledFile>;

}  // namespace cudalayer
