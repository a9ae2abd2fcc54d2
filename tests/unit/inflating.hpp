#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "layers/compress/seam.hpp"

namespace cudalayer::test {

// Writes bits in deflate's order.
class BitWriter {
public:
    BitWriter() = default;
    // Goes on behind the first `size` bits of `start`.
    BitWriter(std::string_view start, std::uint64_t size);

    // A number has its lowest bit first, and a Huffman code its highest.
    BitWriter& number(unsigned value, unsigned bits);
    BitWriter& code(unsigned value, unsigned bits);
    std::uint64_t size() const { return size_; }
    const std::string& bytes() const { return bytes_; }

private:
    std::string bytes_;
    std::uint64_t size_ = 0;
};

// What a whole and sound deflate stream holds.
struct Inflated {
    std::string content;
    Seam seam;
};

// Both give nothing for a stream that they refuse, or that does not end. The first is zlib as an engine calls it, which
// knows nothing of blocks. The second is the Inflater, fed `step` bytes at a time.
std::optional<std::string> inflated_at_once(std::string_view packed);
std::optional<Inflated> inflated_in_steps(std::string_view packed, std::size_t step);

// True where the two agree, and another block can be joined to the stream at the seam that the Inflater found.
bool is_inflated_rightly(std::string_view packed, std::size_t step);

}  // namespace cudalayer::test
