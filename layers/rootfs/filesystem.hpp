#pragma once

#include "layers/rootfs/archive_reader.hpp"
#include "layers/rootfs/file_view.hpp"
#include "layers/rootfs/link_walk.hpp"

namespace cudalayer {

// An image's files as a container would see them. Only the content that a caller chose to keep is held.
class Filesystem final : public FileView {
public:
    // Returns what to keep of a file, which it may read from the reader.
    using Keep = std::function<std::string(const ArchiveReader::Entry&, ArchiveReader&)>;

    // Where a file's content lies. No two files share one.
    struct Location {
        std::size_t layer = 0;     // counted from 0
        std::uint64_t offset = 0;  // in that layer's tar
        std::uint64_t size = 0;
        auto operator<=>(const Location&) const = default;
    };
    // Hard links share one.
    struct Inode : Node {
        Location location;
    };
    using Entries = std::map<ImagePath, std::shared_ptr<const Inode>>;

    explicit Filesystem(const Tree& tree = {});

    // Lays a layer on top, with its whiteouts applied.
    void apply(Readable& layer, const Keep& keep);

    std::optional<ImagePath> resolve(std::string_view path) const override;
    Strings list(std::string_view folder) const override;
    std::string content(std::string_view path) const override;
    Walk walk(std::string_view path) const;
    // What is at a path in which no folder is a link, without a file's content.
    std::optional<Node> node(const ImagePath& path) const;
    // What is at the resolved path, or null.
    const Inode* find(std::string_view path) const;
    const Entries& entries() const { return entries_; }

private:
    void erase_below(const ImagePath& folder);
    void add(const ImagePath& path, std::shared_ptr<const Inode> inode);

    Entries entries_;
    std::size_t layers_ = 0;
    std::uint64_t kept_bytes_ = 0;
};

}  // namespace cudalayer
