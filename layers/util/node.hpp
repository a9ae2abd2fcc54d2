#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>

#include "layers/util/image_path.hpp"

namespace cudalayer {

// A file, folder or symbolic link, without its path.
struct Node {
    enum class Kind { File, Folder, Link };
    Kind kind = Kind::File;
    std::uint32_t mode = 0644;
    std::string data;  // a file's content or a link's target
    std::uint64_t uid = 0;
    std::uint64_t gid = 0;

    static Node file(std::string content, std::uint32_t mode = 0644) { return {Kind::File, mode, std::move(content)}; }
    static Node folder(std::uint32_t mode = 0755) { return {Kind::Folder, mode}; }
    static Node link(std::string target) { return {Kind::Link, 0777, std::move(target)}; }

    bool is_folder() const { return kind == Kind::Folder; }
    bool is_link() const { return kind == Kind::Link; }
    // With a link's target, but not a file's content.
    Node without_content() const { return {kind, mode, is_link() ? data : "", uid, gid}; }

    // The three bits of its mode that hold for this process.
    unsigned permissions_of(std::optional<std::uint64_t> user, const std::set<std::uint64_t>& groups) const {
        const unsigned shift = uid == user ? 6 : groups.contains(gid) ? 3 : 0;
        return mode >> shift & 7U;
    }

    bool operator==(const Node&) const = default;
};

// A folder sorts before what it holds.
using Tree = std::map<ImagePath, Node>;

// Copies `branch` into `tree`, below `folder`.
inline void graft(Tree& tree, const ImagePath& folder, const Tree& branch) {
    for (const auto& [path, node] : branch) tree[folder / path] = node;
}

// Gives every folder that a path needs, and the tree lacks, a plain entry.
inline void add_parents(Tree& tree) {
    for (const auto& entry : tree) {
        auto folder = entry.first.parent();
        while (!folder.is_root() && tree.emplace(folder, Node::folder()).second) folder = folder.parent();
    }
}

// The empty file that removes a path of the layers below.
inline ImagePath whiteout_of(const ImagePath& path) { return path.parent() / (".wh." + path.name()); }

// The entries that a folder holds, at any depth, in a map whose keys are paths. They sort together: from the folder's
// name and a slash, up to its name and the character after the slash.
template <class Map>
auto entries_below(Map& entries, const ImagePath& folder) {
    if (folder.is_root()) return std::pair(entries.begin(), entries.end());
    return std::pair(entries.lower_bound(folder / "\1"), entries.lower_bound(folder.str() + "0"));
}

}  // namespace cudalayer
