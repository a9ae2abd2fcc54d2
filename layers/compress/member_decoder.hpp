#pragma once

#include <cstdint>

#include "layers/compress/seam.hpp"
#include "layers/compress/zip.hpp"
#include "layers/util/sink.hpp"

namespace cudalayer {

class Inflater;

std::uint32_t crc_of(std::uint32_t crc_so_far, std::string_view bytes);

// The CRC of two pieces, one after the other.
std::uint32_t crc_of_both(std::uint32_t first, std::uint32_t second, std::uint64_t second_size);

// Takes a zip member's packed bytes and writes its content to `out`.
class MemberDecoder final : public Sink {
public:
    MemberDecoder(const ZipMember& member, Sink& out);
    ~MemberDecoder() override;
    void write(std::string_view packed) override;
    // Checks that the stream was whole and had the declared size and CRC.
    void finish() const;
    // Of a deflated member.
    const Seam& seam() const;

private:
    void emit(std::string_view content);

    const ZipMember& member_;
    Sink& out_;
    CallSink inflated_{[this](std::string_view content) { emit(content); }};
    std::unique_ptr<Inflater> inflater_;
    std::uint64_t size_ = 0;
    std::uint32_t crc_ = 0;
};

}  // namespace cudalayer
