#pragma once

#include "layers/base/text.hpp"
#include "layers/rootfs/archive_reader.hpp"

namespace cudalayer {

// An image's files as a container would see them. Only the content that a caller chose to keep is held.
class Filesystem {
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
    using Entries = std::map<std::string, std::shared_ptr<const Inode>>;

    explicit Filesystem(Tree tree = {});

    // Lays a layer on top, with its whiteouts applied.
    void apply(Readable& layer, const Keep& keep);

    // The path with every link followed; nothing where it does not exist.
    std::optional<std::string> resolve(std::string_view path) const { return walk(path, false); }
    // The same, with the parts that do not exist yet left as they are. Nothing where links go in a circle.
    std::optional<std::string> destination(std::string_view path) const { return walk(path, true); }
    // What is at the resolved path, or null.
    const Inode* find(std::string_view path) const;
    // What was kept of a file; empty where there is none.
    std::string content(std::string_view path) const;
    // The names in a folder, sorted.
    Strings list(std::string_view folder) const;
    const Entries& entries() const { return entries_; }

private:
    std::optional<std::string> walk(std::string_view path, bool allow_missing) const;
    void erase_below(const std::string& folder);
    void add(const std::string& path, std::shared_ptr<const Inode> inode);

    Entries entries_;
    std::size_t layers_ = 0;
    std::uint64_t kept_bytes_ = 0;
};

}  // namespace cudalayer
