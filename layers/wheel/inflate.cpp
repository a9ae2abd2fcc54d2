#include "layers/wheel/inflate.hpp"

#define ZLIB_CONST
#include <zlib.h>
#ifndef ZLIBNG_VERSION
#include <isa-l/crc.h>
#endif

#include <cstdlib>

#include "layers/base/error.hpp"
#include "layers/base/task.hpp"

namespace cudalayer {

// zlib's own CRC is several times slower than that of zlib-ng, which the released files link, or of ISA-L.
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

// ISA-L inflates faster, but shows no block boundaries and accepts Huffman codes that every engine rejects.
MemberDecoder::MemberDecoder(const ZipMember& member, Sink& out)
    : member_(member), out_(out), stream_(std::make_unique<z_stream>()) {
    if (!member.deflated) return;
    buffer_.resize(std::min<std::uint64_t>(chunk_size, member.size + 1));
    // zlib-ng's own allocator asks for aligned blocks, which glibc before 2.38 does not reuse, so memory would grow
    // with each member.
    stream_->zalloc = [](void* /*unused*/, unsigned count, unsigned size) {
        return std::malloc(std::size_t{count} * size);
    };
    stream_->zfree = [](void* /*unused*/, void* block) { std::free(block); };
    if (inflateInit2(stream_.get(), -MAX_WBITS) != Z_OK) throw std::bad_alloc();
}

MemberDecoder::~MemberDecoder() { inflateEnd(stream_.get()); }

void MemberDecoder::emit(std::string_view content) {
    size_ += content.size();
    if (size_ > member_.size) throw Error("it holds more than its declared {} bytes", member_.size);
    crc_ = crc_of(crc_, content);
    out_.write(content);
}

void MemberDecoder::write(std::string_view packed) {
    if (!member_.deflated) return emit(packed);
    constexpr unsigned between_blocks = 128;
    constexpr unsigned after_last_block = 64;
    auto& stream = *stream_;
    stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
    stream.avail_in = packed.size();
    packed_size_ += packed.size();
    while (seam_.end == Seam::unknown) {
        check_cancelled();
        stream.next_out = reinterpret_cast<Bytef*>(buffer_.data());
        stream.avail_out = buffer_.size();
        const int status = inflate(&stream, Z_BLOCK);
        if (status == Z_MEM_ERROR) throw std::bad_alloc();
        if (status != Z_OK && status != Z_BUF_ERROR) {
            throw Error("its deflate data is corrupt ({})", stream.msg != nullptr ? stream.msg : zError(status));
        }
        emit(std::string_view(buffer_).substr(0, buffer_.size() - stream.avail_out));
        const auto state = static_cast<unsigned>(stream.data_type);
        if ((state & between_blocks) != 0) {
            // The end is taken here, because by Z_STREAM_END it has been rounded up to a byte.
            ((state & after_last_block) != 0 ? seam_.end : seam_.last_block) =
                (packed_size_ - stream.avail_in) * 8 - (state & 63U);
        }
        if (stream.avail_in == 0 && stream.avail_out > 0) return;
    }
}

void MemberDecoder::finish() const {
    if (member_.deflated && seam_.end == Seam::unknown) throw Error("its deflate data has no final block");
    if (size_ != member_.size) throw Error("it holds {} bytes, not its declared {}", size_, member_.size);
    if (crc_ != member_.crc) throw Error("its CRC is wrong");
}

}  // namespace cudalayer
