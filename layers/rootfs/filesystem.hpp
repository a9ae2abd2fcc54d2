#pragma once

#include "layers/base/text.hpp"
#include "layers/rootfs/archive_reader.hpp"

namespace cudalayer {

// An image's files as a container would see them. Only the content that a caller chose to keep is held.
class Filesystem {
public:
    // Returns what to keep of a file, which it may read from the reader.
    using Keep = std::function<std::string(const ArchiveReader::Entry&, ArchiveReader&)>;

    explicit Filesystem(Tree tree = {}) : tree_(std::move(tree)) {}

    // Lays a layer on top, with its whiteouts applied.
    void apply(Readable& layer, const Keep& keep);

    // The path with every link followed; nothing where it does not exist.
    std::optional<std::string> resolve(std::string_view path) const;
    // The node at the resolved path, or null.
    const Node* find(std::string_view path) const;
    // What was kept of a file; empty where there is none.
    std::string content(std::string_view path) const;
    // The names in a folder, sorted.
    Strings list(std::string_view folder) const;
    const Tree& tree() const { return tree_; }
    Tree take() && { return std::move(tree_); }

private:
    void erase_below(const std::string& folder);

    Tree tree_;
};

}  // namespace cudalayer
