#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "layers/util/error.hpp"

namespace cudalayer {

// What the next bits of a deflate stream stand for. It is one word, so that decoding a symbol is one load.
class Code {
public:
    enum Kind : std::uint32_t {
        Number = 0,  // a length or a distance: the value, plus the extra bits that follow the code
        Literal = 1U << 31,
        Longer = 1U << 15,  // the code is longer than the table's index, and the extra bits find it in a subtable
        EndOfBlock = 1U << 14,
        Invalid = Longer | EndOfBlock,
    };

    Code() = default;
    constexpr Code(Kind kind, unsigned value, unsigned extra_bits = 0) : word_(kind | value << 16 | extra_bits) {}
    constexpr Code with_length(unsigned code_bits) const { return Code(word_ + code_bits + (code_bits << 8)); }

    bool is_literal() const { return (word_ & Literal) != 0; }
    bool is_rare() const { return (word_ & Invalid) != 0; }
    bool is(Kind rare_kind) const { return (word_ & Invalid) == rare_kind; }
    // How many bits it takes from the stream, with the extra ones.
    unsigned bits() const { return word_ & 255; }
    char literal() const { return static_cast<char>(word_ >> 16); }
    // `stream` starts with the code.
    unsigned number(std::uint64_t stream) const {
        return (word_ >> 16) + ((stream & ((std::uint64_t{1} << (bits() & 63)) - 1)) >> (word_ >> 8 & 63));
    }

private:
    constexpr explicit Code(std::uint32_t word) : word_(word) {}
    std::uint32_t word_;
};

inline Error corrupt_deflate(std::string_view why) { return Error("its deflate data is corrupt ({})", why); }

enum class Alphabet { CodeLengths, LiteralsAndLengths, Distances };

// Fills `table` from the length of each symbol's code. Throws, as zlib does, where those lengths describe more codes
// than there are, or leave some unused.
void build_huffman_table(Alphabet alphabet, std::span<const std::uint8_t> lengths, unsigned index_bits,
                         std::span<Code> table);

// A stream's next bit is the lowest of the word that stands for it.
template <Alphabet alphabet, unsigned index_bits>
class HuffmanTable {
public:
    void build(std::span<const std::uint8_t> lengths) { build_huffman_table(alphabet, lengths, index_bits, codes_); }

    // It may be of the kind Longer.
    Code first_step(std::uint64_t stream) const { return codes_[stream & ((1U << index_bits) - 1)]; }

    Code find(std::uint64_t stream) const {
        const auto code = first_step(stream);
        return code.is(Code::Longer) ? codes_[code.number(stream)] : code;
    }

private:
    // A subtable has at least one symbol more than its index has bits, and no code is over 15 bits long.
    static constexpr unsigned most_symbols = alphabet == Alphabet::LiteralsAndLengths ? 288 : 32;
    static constexpr unsigned subtable_bits = 15 - index_bits;
    static constexpr unsigned most_subtables = most_symbols / (subtable_bits + 1) + 1;
    std::array<Code, (1U << index_bits) + (most_subtables << subtable_bits)> codes_;
};

}  // namespace cudalayer
