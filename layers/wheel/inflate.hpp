#pragma once

#include <cstdint>

#include "layers/base/sink.hpp"
#include "layers/wheel/zip.hpp"

struct z_stream_s;

namespace cudalayer {

std::uint32_t crc_of(std::uint32_t crc_so_far, std::string_view bytes);

// The CRC of two pieces, one after the other.
std::uint32_t crc_of_both(std::uint32_t first, std::uint32_t second, std::uint64_t second_size);

// Where a deflate stream's last block starts and ends, in bits from the stream's start.
struct Seam {
    static constexpr std::uint64_t unknown = UINT64_MAX;
    std::uint64_t last_block = 0;
    std::uint64_t end = unknown;
};

// Takes a zip member's packed bytes and writes its content to `out`.
class MemberDecoder final : public Sink {
public:
    MemberDecoder(const ZipMember& member, Sink& out);
    ~MemberDecoder() override;
    void write(std::string_view packed) override;
    // Checks that the stream was whole and had the declared size and CRC.
    void finish() const;
    // As far as the bytes written so far show it: `last_block` is the newest block until `end` is known.
    const Seam& seam() const { return seam_; }

private:
    void emit(std::string_view content);

    const ZipMember& member_;
    Sink& out_;
    std::unique_ptr<z_stream_s> stream_;
    std::string buffer_;
    Seam seam_;
    std::uint64_t packed_size_ = 0;  // so far; zlib's own count wraps on Windows
    std::uint64_t size_ = 0;
    std::uint32_t crc_ = 0;
};

}  // namespace cudalayer
