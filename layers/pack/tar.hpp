#pragma once

#include <cstdint>
#include <map>
#include <string>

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
};

// A folder sorts before what it holds.
using Tree = std::map<ImagePath, Node>;

// Copies `branch` into `tree`, below `folder`.
void graft(Tree& tree, const ImagePath& folder, const Tree& branch);
// Gives every folder that a path needs, and the tree lacks, a plain entry.
void add_parents(Tree& tree);

// The header of an entry of `size` bytes, behind a PAX record where ustar cannot hold it. docs/formats.md fixes the
// bytes.
std::string tar_header(const ImagePath& path, const Node& node, std::uint64_t size);
// The zeros that follow `size` bytes of content.
std::string tar_padding(std::uint64_t size);
constexpr std::size_t tar_end_size = 1024;

}  // namespace cudalayer
