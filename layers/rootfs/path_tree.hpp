#pragma once

#include <unordered_map>
#include <vector>

#include "layers/rootfs/link_walk.hpp"
#include "layers/util/error.hpp"

namespace cudalayer {

// An image as paths alone: its base, and each layer on top. It says what a path is, where links lead, which modes a
// folder keeps and who owns a file. It asks a layer about one path at a time, so none is copied or read in vain.
class PathTree {
public:
    struct Entry {
        Node node;
        std::string owner;  // as messages call it
    };

    // Lays a layer on top. It must list the folders above its entries, and none of its paths may lead through a link.
    void add_layer(std::string owner, NodeAt node_at);

    // What is at a path in which no folder is a link. A folder is as the lowest layer has it, and all else as the
    // highest has.
    std::optional<Entry> find(const ImagePath& path) const;
    Walk walk(const ImagePath& path) const;

    // These follow the links above the path.
    bool has(const ImagePath& path) const;
    // This follows the last one too.
    bool is_folder(const ImagePath& path) const;
    // Where a folder really is, or would be made. Throws where a file is in the way, or links go in a circle.
    ImagePath real_folder(const ImagePath& folder) const;
    // True where a file or link at this real path would replace another. Throws where it would replace a folder.
    bool check_replacing(const ImagePath& path, const Node& node) const;

    // Wheels are packed with no regard for the base, so they claim their files by name.
    struct Clash {
        enum class Kind { SameContent, OtherContent, FileAndFolder };
        Kind kind;
        ImagePath path;
        std::string owner;  // who had it before
    };
    // Gives `owner` a file, and plain folders above it. Where a file and a folder clash, nothing changes.
    std::optional<Clash> claim(const std::string& owner, const ImagePath& path, std::uint32_t crc = 0);
    // Makes a file that is claimed a link.
    void set_link(const ImagePath& path, std::string target) { link_targets_[path] = std::move(target); }
    // For the toolkit's wheels, which may share no file. Throws, naming both owners.
    void claim_alone(const std::string& owner, const ImagePath& path);

private:
    struct Layer {
        std::string owner;
        NodeAt node_at;
    };
    struct Claim {
        std::uint32_t claimant;
        std::uint32_t crc;
        bool is_folder;
    };

    std::vector<Layer> layers_;
    std::vector<std::string> claimants_;
    std::unordered_map<std::string, Claim> claims_;  // on top of the layers
    std::map<ImagePath, std::string> link_targets_;  // of the few claims that are links
};

}  // namespace cudalayer
