// Locks hold digests of what this writes, so its choice of matches can never change.
#include <bit>

#include "layers/compress/encoder.hpp"
#include "layers/util/task.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {
namespace {

// Writes deflate's blocks of the fixed Huffman code, as RFC 1951 gives it in 3.2.5 and 3.2.6.
class FixedCodeWriter {
public:
    void begin_block(bool is_last) { put(is_last ? 3 : 2, 3); }
    void literal(unsigned char byte) { symbol(byte); }
    void end_block() { symbol(256); }
    void pad_to_byte() { put(0, (8 - bit_count_) % 8); }

    // A length of up to 257.
    void match(std::uint32_t length, std::uint32_t distance) {
        const auto length_bits = extra_bits(length - 3, 3);
        symbol(257 + 4 * length_bits + ((length - 3) >> length_bits));
        put(length - 3, length_bits);
        const auto distance_bits = extra_bits(distance - 1, 2);
        put_code(2 * distance_bits + ((distance - 1) >> distance_bits), 5);
        put(distance - 1, distance_bits);
    }

    std::string bytes;

private:
    // A code tells a value's highest `told` bits, and the others follow it.
    static std::uint32_t extra_bits(std::uint32_t value, std::uint32_t told) {
        return std::max<std::uint32_t>(std::bit_width(value), told) - told;
    }

    void symbol(std::uint32_t value) {
        if (value < 144) return put_code(0x30 + value, 8);
        if (value < 256) return put_code(0x190 + value - 144, 9);
        value < 280 ? put_code(value - 256, 7) : put_code(0xc0 + value - 280, 8);
    }

    // Codes go with their highest bit first, and all else with the lowest.
    void put_code(std::uint32_t code, std::uint32_t width) {
        std::uint32_t reversed = 0;
        for (std::uint32_t i = 0; i < width; ++i) reversed = reversed << 1U | (code >> i & 1U);
        put(reversed, width);
    }

    void put(std::uint32_t value, std::uint32_t width) {
        bits_ |= (value & ((1U << width) - 1)) << bit_count_;
        for (bit_count_ += width; bit_count_ >= 8; bit_count_ -= 8, bits_ >>= 8U) bytes += static_cast<char>(bits_);
    }

    std::uint32_t bits_ = 0;
    std::uint32_t bit_count_ = 0;
};

class DeflatedGzip final : public Encoder {
public:
    DeflatedGzip(Sink& blob, Sink& tar) : blob_(blob), tar_(tar) { out_.bytes = gzip_header; }

    void write(std::string_view bytes) override {
        tar_.write(bytes);
        crc_ = crc_of(crc_, bytes);
        size_ += bytes.size();
        while (!bytes.empty()) {
            const auto part = bytes.substr(0, block_size - block_.size());
            block_ += part;
            bytes.remove_prefix(part.size());
            if (block_.size() == block_size) compress_block(false);
        }
    }

    std::optional<Seam> write_member(const Zip& zip, const ZipMember& member, std::optional<Seam> /*known*/) override {
        zip.extract(member, *this);
        return std::nullopt;
    }

    void finish(std::string_view last_bytes) override {
        write(last_bytes);
        compress_block(true);
        out_.pad_to_byte();
        append_le(out_.bytes, crc_, 4);
        append_le(out_.bytes, size_, 4);
        blob_.write(out_.bytes);
    }

private:
    static constexpr std::size_t block_size = 1U << 20U;
    static constexpr std::uint32_t window = 32768;
    static constexpr std::uint32_t shortest_match = 4;
    static constexpr std::uint32_t longest_match = 257;

    // Notes that the four bytes at `at` were seen there. Returns where bytes of their hash were seen last, or `at`.
    std::uint32_t see(std::uint32_t at) {
        if (at + shortest_match > block_.size()) return at;
        std::uint32_t word = 0;
        for (std::uint32_t i = 0; i < shortest_match; ++i)
            word = word << 8U | static_cast<unsigned char>(block_[at + i]);
        return std::min(at, std::exchange(last_seen_[word * 2'654'435'761U >> 16U], at));
    }

    std::uint32_t match_length(std::uint32_t earlier, std::uint32_t at) const {
        if (earlier == at || at - earlier > window) return 0;
        const auto most = std::min<std::size_t>(longest_match, block_.size() - at);
        std::uint32_t length = 0;
        while (length < most && block_[earlier + length] == block_[at + length]) ++length;
        return length;
    }

    void compress_block(bool is_last) {
        check_cancelled();
        last_seen_.assign(std::size_t{1} << 16U, UINT32_MAX);
        out_.begin_block(is_last);
        for (std::uint32_t at = 0; at < block_.size();) {
            const auto earlier = see(at);
            const auto length = match_length(earlier, at);
            if (length < shortest_match) {
                out_.literal(block_[at++]);
                continue;
            }
            out_.match(length, at - earlier);
            for (const auto end = at + length; ++at < end;) see(at);
        }
        out_.end_block();
        block_.clear();
        if (!is_last) blob_.write(std::exchange(out_.bytes, ""));
    }

    Sink& blob_;
    Sink& tar_;
    std::string block_;
    std::vector<std::uint32_t> last_seen_;
    FixedCodeWriter out_;
    std::uint32_t crc_ = 0;
    std::uint64_t size_ = 0;
};

}  // namespace

std::unique_ptr<Encoder> deflated_gzip(Sink& blob, Sink& tar) { return std::make_unique<DeflatedGzip>(blob, tar); }

}  // namespace cudalayer
