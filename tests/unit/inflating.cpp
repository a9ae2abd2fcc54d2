#include "tests/unit/inflating.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include "layers/compress/inflater.hpp"
#include "layers/util/error.hpp"

namespace cudalayer::test {
namespace {

// This judges a seam by what it is for, and so shares nothing with the way in which it was found. A wrong start leaves
// the stream ending where it did, and a wrong end garbles the block that is added.
bool can_be_continued(std::string_view packed, const Inflated& inflated) {
    const auto [last_block, end] = inflated.seam;
    if (last_block >= end || end > 8 * packed.size()) return false;
    std::string opened(packed);
    opened[last_block / 8] = static_cast<char>(opened[last_block / 8] ^ (1 << last_block % 8));

    const std::string added = "added";
    BitWriter bits(opened, end);
    bits.number(1, 1).number(1, 2);
    for (const char letter : added) bits.code(0b00110000 + letter, 8);
    bits.code(0, 7);
    return inflated_at_once(bits.bytes()) == inflated.content + added;
}

}  // namespace

BitWriter::BitWriter(std::string_view start, std::uint64_t size)
    : bytes_(start.substr(0, size / 8)), size_(size - size % 8) {
    if (size % 8 != 0) number(static_cast<unsigned char>(start[size / 8]), size % 8);
}

BitWriter& BitWriter::number(unsigned value, unsigned bits) {
    for (unsigned i = 0; i < bits; ++i, ++size_) {
        if (size_ % 8 == 0) bytes_ += '\0';
        bytes_.back() = static_cast<char>(bytes_.back() | ((value >> i & 1U) << size_ % 8));
    }
    return *this;
}

BitWriter& BitWriter::code(unsigned value, unsigned bits) {
    while (bits-- > 0) number(value >> bits, 1);
    return *this;
}

std::optional<std::string> inflated_at_once(std::string_view packed) {
    z_stream stream{.next_in = reinterpret_cast<const Bytef*>(packed.data()),
                    .avail_in = static_cast<uInt>(packed.size())};
    inflateInit2(&stream, -MAX_WBITS);
    std::string content;
    std::string buffer(4096, '\0');
    int status = Z_OK;
    while (status == Z_OK) {
        stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
        stream.avail_out = buffer.size();
        status = inflate(&stream, Z_NO_FLUSH);
        content.append(buffer, 0, buffer.size() - stream.avail_out);
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END ? std::optional(content) : std::nullopt;
}

std::optional<Inflated> inflated_in_steps(std::string_view packed, std::size_t step) {
    StringSink content;
    Inflater inflater(content, packed.size());
    try {
        for (std::size_t at = 0; at < packed.size(); at += step) inflater.write(packed.substr(at, step));
    } catch (const Error&) {
        return std::nullopt;
    }
    if (inflater.seam().end == Seam::unknown) return std::nullopt;
    return Inflated{.content = content.text, .seam = inflater.seam()};
}

bool is_inflated_rightly(std::string_view packed, std::size_t step) {
    const auto expected = inflated_at_once(packed);
    const auto inflated = inflated_in_steps(packed, step);
    if (!expected || !inflated) return !expected && !inflated;
    return inflated->content == *expected && can_be_continued(packed, *inflated);
}

}  // namespace cudalayer::test
