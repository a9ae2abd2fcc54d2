#include "layers/compress/member_decoder.hpp"

#include <zlib.h>
#ifndef ZLIBNG_VERSION
#include <isa-l/crc.h>
#endif

#include "layers/compress/inflater.hpp"
#include "layers/util/error.hpp"

namespace cudalayer {

// zlib's own CRC is several times slower than that of zlib-ng or of ISA-L.
std::uint32_t crc_of(std::uint32_t crc_so_far, std::string_view bytes) {
    const auto* data = reinterpret_cast<const unsigned char*>(bytes.data());
#ifdef ZLIBNG_VERSION
    return bytes.empty() ? crc_so_far : crc32_z(crc_so_far, data, bytes.size());
#else
    return crc32_gzip_refl(crc_so_far, data, bytes.size());
#endif
}

// zlib takes the length as a long, which has 32 bits on Windows. Bytes whose CRC is 0 only shift the first one's.
std::uint32_t crc_of_both(std::uint32_t first, std::uint32_t second, std::uint64_t second_size) {
    constexpr z_off_t step = 1 << 30;
    for (; second_size > step; second_size -= step) first = crc32_combine(first, 0, step);
    return crc32_combine(first, second, static_cast<z_off_t>(second_size));
}

MemberDecoder::MemberDecoder(const ZipMember& member, Sink& out) : member_(member), out_(out) {
    if (member.deflated) inflater_ = std::make_unique<Inflater>(inflated_, member.size);
}

MemberDecoder::~MemberDecoder() = default;

const Seam& MemberDecoder::seam() const { return inflater_->seam(); }

void MemberDecoder::emit(std::string_view content) {
    size_ += content.size();
    if (size_ > member_.size) throw Error("it holds more than its declared {} bytes", member_.size);
    crc_ = crc_of(crc_, content);
    out_.write(content);
}

void MemberDecoder::write(std::string_view packed) {
    if (!member_.deflated) return emit(packed);
    inflater_->write(packed);
}

void MemberDecoder::finish() const {
    if (member_.deflated && seam().end == Seam::unknown) throw Error("its deflate data has no final block");
    if (size_ != member_.size) throw Error("it holds {} bytes, not its declared {}", size_, member_.size);
    if (crc_ != member_.crc) throw Error("its CRC is wrong");
}

}  // namespace cudalayer
