#pragma once

#include <cstdint>
#include <map>
#include <string>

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

// Nodes by path, with no leading or trailing slash. A folder sorts before what it holds.
using Tree = std::map<std::string, Node>;

// Empty for a path with no folder.
std::string parent_of(std::string_view path);
std::string name_of(std::string_view path);
// Without ".", ".." and repeated, leading or trailing slashes. ".." stops at the root.
std::string normal_path(std::string_view path);
// The relative path that leads from `folder` to `path`.
std::string path_from(const std::string& folder, const std::string& path);
// Gives every folder that a path needs, and the tree lacks, a plain entry.
void add_parents(Tree& tree);

// The header of an entry of `size` bytes, behind a PAX record where ustar cannot hold it. docs/formats.md fixes the
// bytes.
std::string tar_header(const std::string& path, const Node& node, std::uint64_t size);
// The zeros that follow `size` bytes of content.
std::string tar_padding(std::uint64_t size);
constexpr std::size_t tar_end_size = 1024;

}  // namespace cudalayer
