#include "layers/compress/huffman.hpp"

#include <algorithm>
#include <bit>

namespace cudalayer {
namespace {

constexpr unsigned longest_code = 15;
constexpr unsigned most_symbols = 288;
using Meanings = std::array<Code, most_symbols>;
using CountsByLength = std::array<unsigned, longest_code + 1>;

// These are the tables of RFC 1951, section 3.2.5.
constexpr Meanings meanings_of(Alphabet alphabet) {
    Meanings meanings{};
    meanings.fill(Code(Code::Invalid, 0));
    if (alphabet == Alphabet::CodeLengths) {
        for (unsigned symbol = 0; symbol < 19; ++symbol) meanings[symbol] = Code(Code::Number, symbol);
    } else if (alphabet == Alphabet::Distances) {
        for (unsigned symbol = 0, distance = 1; symbol < 30; ++symbol) {
            const unsigned extra_bits = symbol < 2 ? 0 : symbol / 2 - 1;
            meanings[symbol] = Code(Code::Number, distance, extra_bits);
            distance += 1U << extra_bits;
        }
    } else {
        for (unsigned byte = 0; byte < 256; ++byte) meanings[byte] = Code(Code::Literal, byte);
        meanings[256] = Code(Code::EndOfBlock, 0);
        for (unsigned rank = 0, length = 3; rank < 28; ++rank) {
            const unsigned extra_bits = rank < 4 ? 0 : rank / 4 - 1;
            meanings[257 + rank] = Code(Code::Number, length, extra_bits);
            length += 1U << extra_bits;
        }
        meanings[285] = Code(Code::Number, 258);
    }
    return meanings;
}

constexpr std::array all_meanings = {meanings_of(Alphabet::CodeLengths), meanings_of(Alphabet::LiteralsAndLengths),
                                     meanings_of(Alphabet::Distances)};

// zlib allows codes to stay unused only where a block has no distances, or where one code of one bit is all there is.
bool check_is_complete(Alphabet alphabet, const CountsByLength& counts) {
    constexpr unsigned all = 1U << longest_code;
    unsigned used = 0;
    for (unsigned length = 1; length <= longest_code; ++length) used += counts[length] << (longest_code - length);
    if (used == all) return true;
    if (alphabet != Alphabet::CodeLengths && (used == 0 || (used == all / 2 && counts[1] == 1))) return false;
    throw corrupt_deflate(used > all ? "a Huffman code has too many symbols" : "a Huffman code has too few symbols");
}

// The order in which symbols get their codes: by length, and then by number. Those without a code come last.
std::array<std::uint16_t, most_symbols> in_code_order(std::span<const std::uint8_t> lengths,
                                                      const CountsByLength& counts) {
    CountsByLength next{};
    next[0] = lengths.size() - counts[0];
    for (unsigned length = 1; length < longest_code; ++length) next[length + 1] = next[length] + counts[length];
    std::array<std::uint16_t, most_symbols> symbols{};
    for (std::size_t symbol = 0; symbol < lengths.size(); ++symbol) symbols[next[lengths[symbol]]++] = symbol;
    return symbols;
}

// A stream has each code's highest bit first, so a table's index is the code backwards. This adds 1 to such a code.
unsigned next_index(unsigned index, unsigned length) {
    const unsigned first_clear_bit = std::bit_floor(~index & ((1U << length) - 1));
    return (index & (first_clear_bit - 1)) | first_clear_bit;
}

// The size of the subtable that the next codes fill. `left` counts the codes that have no place yet.
unsigned subtable_bits(const CountsByLength& left, unsigned length, unsigned index_bits) {
    unsigned used = left[length];
    while (used < 1U << (length - index_bits)) used = 2 * used + left[++length];
    return length - index_bits;
}

}  // namespace

void build_huffman_table(Alphabet alphabet, std::span<const std::uint8_t> lengths, unsigned index_bits,
                         std::span<Code> table) {
    CountsByLength left{};
    for (const auto length : lengths) ++left[length];
    if (!check_is_complete(alphabet, left)) table[0] = table[1] = Code(Code::Invalid, 0).with_length(1);
    const auto& meanings = all_meanings[static_cast<std::size_t>(alphabet)];
    const auto symbols = in_code_order(lengths, left);
    const auto* symbol = symbols.data();
    unsigned index = 0;

    // A short code stands for every index that ends in it, so the table is doubled before each length.
    for (unsigned length = 1; length <= index_bits; ++length) {
        const std::size_t half = std::size_t{1} << (length - 1);
        if (length > 1) std::copy_n(table.begin(), half, table.subspan(half).begin());
        for (unsigned count = left[length]; count > 0; --count, index = next_index(index, length))
            table[index] = meanings[*symbol++].with_length(length);
    }

    const unsigned first_size = 1U << index_bits;
    std::span<Code> subtable = table.first(first_size);
    unsigned prefix = first_size;
    for (unsigned length = index_bits + 1; length <= longest_code; ++length) {
        for (; left[length] > 0; --left[length], index = next_index(index, length)) {
            if (index % first_size != prefix) {
                prefix = index % first_size;
                const auto bits = subtable_bits(left, length, index_bits);
                const unsigned start = subtable.data() - table.data() + subtable.size();
                subtable = table.subspan(start, std::size_t{1} << bits);
                table[prefix] = Code(Code::Longer, start, bits).with_length(index_bits);
            }
            const auto code = meanings[*symbol++].with_length(length);
            for (auto at = index / first_size; at < subtable.size(); at += 1U << (length - index_bits))
                subtable[at] = code;
        }
    }
}

}  // namespace cudalayer
