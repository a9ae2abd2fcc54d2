#pragma once

#include <map>
#include <vector>

#include "layers/util/readable.hpp"

namespace cudalayer {

struct ZipMember {
    std::string name;
    bool deflated = false;
    std::uint32_t crc = 0;
    std::uint64_t packed_size = 0;
    std::uint64_t size = 0;
    std::uint64_t offset = 0;  // of its local header
    std::uint64_t limit = 0;   // where the next member, or the directory, starts
    bool is_executable = false;
};

// A zip as its central directory describes it. Local headers may lack sizes or disagree, so they only locate the data.
class Zip {
public:
    explicit Zip(Readable& bytes);

    // In the order of their offsets.
    const std::vector<ZipMember>& members() const { return members_; }
    std::uint64_t data_offset(const ZipMember& member) const;
    Readable& bytes() const { return bytes_; }

    // Writes a member's content, and checks its size and CRC.
    void extract(const ZipMember& member, Sink& out) const;
    // The same, for a member small enough to hold in memory.
    std::string read(const ZipMember& member) const;
    bool starts_with(const ZipMember& member, std::string_view text) const;
    // The METADATA file, where this is a wheel.
    std::string metadata() const;

private:
    Readable& bytes_;
    std::vector<ZipMember> members_;
};

}  // namespace cudalayer
