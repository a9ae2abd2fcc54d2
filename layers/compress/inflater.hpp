#pragma once

#include <cstdint>

#include "layers/compress/huffman.hpp"
#include "layers/compress/seam.hpp"
#include "layers/util/sink.hpp"

namespace cudalayer {

// Takes a deflate stream (RFC 1951) and writes its content to `out`. Bytes after the stream's end are ignored.
//
// A layer reuses these streams as they are, so this must refuse all that an engine would, and show where blocks start.
// zlib does both, but it is half as fast, and inflating is half the work of packing. ISA-L and libdeflate do neither.
// The unit tests and a fuzzer hold its verdicts, content and seams to zlib's.
class Inflater final : public Sink {
public:
    // `likely_size` only keeps the buffer of a small stream small.
    Inflater(Sink& out, std::uint64_t likely_size);
    void write(std::string_view packed) override;
    // As far as the bytes written so far show it: `last_block` is the newest block until `end` is known.
    const Seam& seam() const { return seam_; }

private:
    enum class Next { Header, StoredBytes, Symbols, Nothing };

    // Each returns false where the input ends too early for it. It is then tried again once more has come.
    bool read_header();
    bool read_stored_header();
    bool read_dynamic_tables();
    bool copy_stored_bytes();
    bool decode_one_symbol();

    void use_fixed_tables();
    void decode_many_symbols();
    void end_block();
    void make_room();
    void flush();

    std::uint64_t peek() const;
    unsigned take(unsigned bits);
    bool is_past_input() const { return position_ > 8 * input_size_; }

    Sink& out_;
    Seam seam_;
    Next next_ = Next::Header;
    bool is_last_block_ = false;
    bool has_fixed_tables_ = false;
    std::size_t stored_left_ = 0;
    HuffmanTable<Alphabet::LiteralsAndLengths, 11> literals_and_lengths_;
    HuffmanTable<Alphabet::Distances, 8> distances_;

    std::string input_;  // what is not decoded yet, and zeros behind it
    std::size_t input_size_ = 0;
    std::uint64_t position_ = 0;      // in bits of input_
    std::uint64_t bits_dropped_ = 0;  // from before input_

    std::string output_;  // the content that a match may still refer to, and then new content
    std::size_t output_size_ = 0;
    std::size_t flushed_ = 0;
};

}  // namespace cudalayer
