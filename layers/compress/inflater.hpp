#pragma once

#include <cstdint>

#include "layers/compress/seam.hpp"
#include "layers/util/sink.hpp"

struct z_stream_s;

namespace cudalayer {

// Takes a deflate stream (RFC 1951) and writes its content to `out`. Bytes after the stream's end are ignored.
//
// A layer reuses these streams as they are, so this must refuse all that an engine would, and show where blocks start.
// zlib and zlib-ng do both. ISA-L and libdeflate are faster, but do neither.
class Inflater final : public Sink {
public:
    // `likely_size` only keeps the buffer of a small stream small.
    Inflater(Sink& out, std::uint64_t likely_size);
    ~Inflater() override;
    void write(std::string_view packed) override;
    // As far as the bytes written so far show it: `last_block` is the newest block until `end` is known.
    const Seam& seam() const { return seam_; }

private:
    // Inflates until a block ends, the buffer is full or `packed` is used up, and takes what it used off `packed`.
    void inflate_some(std::string_view& packed);
    bool is_between_blocks() const;
    void note_end_of_block();
    void flush();

    Sink& out_;
    std::unique_ptr<z_stream_s> stream_;
    Seam seam_;
    std::uint64_t bytes_taken_ = 0;  // zlib's own count has only 32 bits on Windows
    std::string buffer_;
    std::size_t buffered_ = 0;
};

}  // namespace cudalayer
