#include "layers/compress/inflater.hpp"

#include <zlib.h>

#include <algorithm>
#include <new>

#include "layers/util/error.hpp"
#include "layers/util/task.hpp"

namespace cudalayer {
namespace {

// The parts of `data_type`, in which zlib says where inflate() has stopped.
constexpr unsigned unused_bits_mask = 63;
constexpr unsigned in_last_block = 64;
constexpr unsigned between_blocks = 128;

// zlib takes its fast path only while the longest match would still fit.
constexpr std::size_t room_for_fast_path = 512;

// zlib-ng would ask for aligned memory, which glibc before 2.38 hardly reuses: torch's wheel then took 160 MB more.
void* allocate_plainly(void* /*opaque*/, uInt items, uInt size) {
    return operator new(std::size_t{items} * size, std::nothrow);
}
void free_plainly(void* /*opaque*/, void* memory) { operator delete(memory); }

void check_status(int status, const z_stream& stream) {
    // Z_BUF_ERROR says only that more input is needed.
    if (status == Z_OK || status == Z_BUF_ERROR) return;
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status == Z_DATA_ERROR) throw Error("its deflate data is corrupt ({})", stream.msg);
    throw Error("zlib cannot inflate it: {}", zError(status));
}

}  // namespace

Inflater::Inflater(Sink& out, std::uint64_t likely_size)
    : out_(out),
      stream_(std::make_unique<z_stream>()),
      buffer_(std::min<std::uint64_t>(likely_size, chunk_size) + room_for_fast_path, '\0') {
    stream_->zalloc = allocate_plainly;
    stream_->zfree = free_plainly;
    // A negative size of the window means a stream with no header and no trailer.
    check_status(inflateInit2(stream_.get(), -MAX_WBITS), *stream_);
}

Inflater::~Inflater() { inflateEnd(stream_.get()); }

void Inflater::write(std::string_view packed) {
    while (seam_.end == Seam::unknown) {
        inflate_some(packed);
        if (is_between_blocks()) note_end_of_block();
        // Only a stop for want of input shows that zlib has nothing left in the bits that it holds.
        if (buffered_ == buffer_.size()) {
            check_cancelled();
            flush();
        } else if (packed.empty() && !is_between_blocks()) {
            break;
        }
    }
    flush();
}

void Inflater::inflate_some(std::string_view& packed) {
    // zlib counts its input in 32 bits, and does not write to it.
    const auto offered = packed.substr(0, chunk_size);
    stream_->next_in = reinterpret_cast<Bytef*>(const_cast<char*>(offered.data()));
    stream_->avail_in = offered.size();
    stream_->next_out = reinterpret_cast<Bytef*>(&buffer_[buffered_]);
    stream_->avail_out = buffer_.size() - buffered_;
    check_status(inflate(stream_.get(), Z_BLOCK), *stream_);

    const auto taken = offered.size() - stream_->avail_in;
    packed.remove_prefix(taken);
    bytes_taken_ += taken;
    buffered_ = buffer_.size() - stream_->avail_out;
}

bool Inflater::is_between_blocks() const { return (stream_->data_type & between_blocks) != 0; }

void Inflater::note_end_of_block() {
    const auto position = 8 * bytes_taken_ - (stream_->data_type & unused_bits_mask);
    if ((stream_->data_type & in_last_block) != 0) {
        seam_.end = position;
    } else {
        seam_.last_block = position;
    }
}

void Inflater::flush() {
    if (buffered_ > 0) out_.write(std::string_view(buffer_).substr(0, std::exchange(buffered_, 0)));
}

}  // namespace cudalayer
