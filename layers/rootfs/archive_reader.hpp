#pragma once

#include <optional>

#include "layers/util/node.hpp"
#include "layers/util/readable.hpp"

struct archive;

namespace cudalayer {

// Reads a tar or a .deb through libarchive, plain or under gzip, zstd or xz.
class ArchiveReader : Immovable {
public:
    enum class Kind { Archive, Stream };  // a Stream has one entry: its bytes, decompressed
    struct Entry {
        ImagePath path;
        Node node;
        ImagePath same_as;  // for a hard link
        std::uint64_t size = 0;
        std::uint64_t offset = 0;  // of its content, in the decompressed stream
    };

    explicit ArchiveReader(Readable& bytes, Kind kind = Kind::Archive);
    ~ArchiveReader();

    std::optional<Entry> next();
    // The content of the newest entry.
    void copy(Sink& out);
    std::string read();
    bool is_compressed() const;

private:
    struct Input;
    [[noreturn]] void fail() const;

    std::unique_ptr<Input> input_;
    std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace cudalayer
