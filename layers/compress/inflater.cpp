#include "layers/compress/inflater.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "layers/util/task.hpp"

namespace cudalayer {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::size_t window_size = 32768;
// One turn of the fast loop writes a few literals and a match of up to 258 bytes, which is copied in whole steps.
constexpr std::size_t room_for_a_turn = 384;
// It reads whole words, some of them ahead of the bits that it needs.
constexpr std::size_t input_for_a_turn = 32;
// A step that started inside the input reads no further behind it before it notices.
constexpr std::size_t input_padding = 32;

std::uint64_t word_at(const char* bytes) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return word;
}

// The fast loop's view of the input. It is a local value, so that it lives in registers.
struct BitBuffer {
    const char* next;
    std::uint64_t bits = 0;
    unsigned count = 0;

    // Afterwards at least 56 bits count, and all 64 are the stream's.
    void refill() {
        bits |= word_at(next) << count;
        next += (63 - count) / 8;
        count |= 56;
    }

    // The mask costs nothing, since a CPU's shift has it built in.
    void drop(unsigned used) {
        bits >>= used & 63;
        count -= used;
    }
};

template <std::size_t step>
void copy_in_steps(char* to, const char* from, const char* end) {
    do {
        std::memcpy(to, from, step);
        std::memcpy(to + step, from + step, step);
        to += 2 * step;
        from += 2 * step;
    } while (to < end);
}

// It may write up to 31 bytes more than `length`.
[[gnu::always_inline]] inline void copy_match(char* to, std::size_t distance, std::size_t length) {
    const char* from = to - distance;
    const char* const end = to + length;
    if (distance >= 16) return copy_in_steps<16>(to, from, end);
    if (distance >= 8) return copy_in_steps<8>(to, from, end);
    // The source repeats within a word. One word of that pattern is made, and written whole periods apart.
    static constexpr std::array<std::uint64_t, 8> repeaters = {
        0,           0x0101010101010101, 0x0001000100010001, 0x0001000001000001,
        0x100000001, 1 + (1ULL << 40),   1 + (1ULL << 48),   1 + (1ULL << 56)};
    static constexpr std::array<std::uint8_t, 8> strides = {0, 8, 8, 6, 8, 5, 6, 7};
    const auto pattern = (word_at(from) & ((std::uint64_t{1} << 8 * distance) - 1)) * repeaters[distance];
    const std::size_t stride = strides[distance];
    do {
        for (int i = 0; i < 3; ++i, to += stride) std::memcpy(to, &pattern, sizeof pattern);
    } while (to < end);
}

}  // namespace

Inflater::Inflater(Sink& out, std::uint64_t likely_size)
    : out_(out), output_(std::min<std::uint64_t>(likely_size, window_size + chunk_size) + 2 * room_for_a_turn, '\0') {}

void Inflater::write(std::string_view packed) {
    if (next_ == Next::Nothing) return;
    const auto used = position_ / 8;
    input_.resize(input_size_);
    input_.erase(0, used).append(packed);
    input_size_ = input_.size();
    input_.append(input_padding, '\0');
    position_ -= 8 * used;
    bits_dropped_ += 8 * used;

    while (next_ != Next::Nothing) {
        make_room();
        if (next_ == Next::Symbols) decode_many_symbols();
        make_room();
        const auto before = position_;
        const bool is_done = next_ == Next::Header        ? read_header()
                             : next_ == Next::StoredBytes ? copy_stored_bytes()
                                                          : decode_one_symbol();
        if (is_done) continue;
        position_ = before;
        break;
    }
    flush();
}

// At least the next 57 bits.
std::uint64_t Inflater::peek() const { return word_at(&input_[position_ / 8]) >> position_ % 8; }

unsigned Inflater::take(unsigned bits) {
    const auto value = peek() & ((1U << bits) - 1);
    position_ += bits;
    return value;
}

bool Inflater::read_header() {
    is_last_block_ = take(1) == 1;
    const auto type = take(2);
    if (is_past_input()) return false;
    if (type == 0) return read_stored_header();
    if (type == 1) use_fixed_tables();
    if (type == 2 && !read_dynamic_tables()) return false;
    if (type == 3) throw corrupt_deflate("a block is of no known type");
    next_ = Next::Symbols;
    return true;
}

bool Inflater::read_stored_header() {
    position_ = (position_ + 7) / 8 * 8;
    stored_left_ = take(16);
    const auto complement = take(16);
    if (is_past_input()) return false;
    if ((stored_left_ ^ complement) != 0xffff) throw corrupt_deflate("a stored block has two different lengths");
    next_ = Next::StoredBytes;
    return true;
}

void Inflater::use_fixed_tables() {
    if (std::exchange(has_fixed_tables_, true)) return;
    std::array<std::uint8_t, 288> lengths{};
    for (std::size_t symbol = 0; symbol < lengths.size(); ++symbol)
        lengths[symbol] = symbol < 144 || symbol >= 280 ? 8 : symbol < 256 ? 9 : 7;
    literals_and_lengths_.build(lengths);
    lengths.fill(5);
    distances_.build(std::span(lengths).first(32));
}

bool Inflater::read_dynamic_tables() {
    const auto literal_count = 257 + take(5);
    const auto distance_count = 1 + take(5);
    const auto code_length_count = 4 + take(4);
    constexpr std::array<std::uint8_t, 19> order = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
    std::array<std::uint8_t, order.size()> code_length_lengths{};
    for (unsigned i = 0; i < code_length_count; ++i) code_length_lengths[order[i]] = take(3);
    if (is_past_input()) return false;
    if (literal_count > 286 || distance_count > 30) throw corrupt_deflate("a block has more symbols than exist");
    HuffmanTable<Alphabet::CodeLengths, 7> code_lengths;
    code_lengths.build(code_length_lengths);

    std::array<std::uint8_t, 286 + 30> room{};
    const auto lengths = std::span(room).first(literal_count + distance_count);
    for (std::size_t known = 0; known < lengths.size();) {
        const auto code = code_lengths.first_step(peek());
        const auto symbol = code.number(0);
        position_ += code.bits();
        const auto repeats = symbol < 16 ? 1 : symbol == 16 ? 3 + take(2) : symbol == 17 ? 3 + take(3) : 11 + take(7);
        if (is_past_input()) return false;
        if (repeats > lengths.size() - known || (symbol == 16 && known == 0))
            throw corrupt_deflate("a code length is repeated outside its table");
        const std::uint8_t length = symbol < 16 ? symbol : symbol == 16 ? lengths[known - 1] : 0;
        for (unsigned i = 0; i < repeats; ++i) lengths[known++] = length;
    }
    if (lengths[256] == 0) throw corrupt_deflate("a block has no code for its end");
    has_fixed_tables_ = false;
    literals_and_lengths_.build(lengths.first(literal_count));
    distances_.build(lengths.subspan(literal_count));
    return true;
}

bool Inflater::copy_stored_bytes() {
    const auto at_hand = std::min<std::size_t>(stored_left_, input_size_ - position_ / 8);
    if (at_hand == 0 && stored_left_ > 0) return false;
    const auto count = std::min(at_hand, output_.size() - output_size_);
    input_.copy(&output_[output_size_], count, position_ / 8);
    output_size_ += count;
    position_ += 8 * count;
    stored_left_ -= count;
    if (stored_left_ == 0) end_block();
    return true;
}

bool Inflater::decode_one_symbol() {
    const auto code = literals_and_lengths_.find(peek());
    const auto length = code.number(peek());
    position_ += code.bits();
    if (is_past_input()) return false;
    if (code.is(Code::Invalid)) throw corrupt_deflate("a code stands for no literal or length");
    if (code.is(Code::EndOfBlock)) {
        end_block();
    } else if (code.is_literal()) {
        output_[output_size_++] = code.literal();
    } else {
        const auto distance_code = distances_.find(peek());
        const auto distance = distance_code.number(peek());
        position_ += distance_code.bits();
        if (is_past_input()) return false;
        if (distance_code.is(Code::Invalid)) throw corrupt_deflate("a code stands for no distance");
        if (distance > output_size_) throw corrupt_deflate("a match reaches back before the start");
        copy_match(&output_[output_size_], distance, length);
        output_size_ += length;
    }
    return true;
}

// Nearly all the time is spent here. It stops near the end of either buffer, and before any symbol that is not a
// literal or a sound match, so that decode_one_symbol() alone has to judge the rare cases.
void Inflater::decode_many_symbols() {
    if (position_ / 8 + input_for_a_turn > input_size_) return;
    const char* const input = input_.data();
    const char* const input_limit = input + input_size_ - input_for_a_turn;
    char* const output = output_.data();
    const char* const output_limit = output + output_.size() - room_for_a_turn;
    const auto& literals_and_lengths = literals_and_lengths_;
    const auto& distances = distances_;

    char* to = output + output_size_;
    BitBuffer stream{input + position_ / 8};
    stream.refill();
    stream.drop(position_ % 8);
    auto code = literals_and_lengths.first_step(stream.bits);
    // Says whether another follows. Unless it is inlined, all that it refers to is kept in memory.
    const auto take_literal = [&]() __attribute__((always_inline)) {
        *to++ = code.literal();
        stream.drop(code.bits());
        code = literals_and_lengths.first_step(stream.bits);
        return code.is_literal();
    };
    while (stream.next < input_limit && to < output_limit) {
        stream.refill();
        if (code.is_literal()) {
            // Four codes of 11 bits leave enough to look up a fifth.
            // NOLINTNEXTLINE(misc-redundant-expression)
            if (take_literal() && take_literal() && take_literal() && take_literal()) continue;
            stream.refill();
        }
        if (code.is_rare()) [[unlikely]] {
            code = literals_and_lengths.find(stream.bits);
            if (code.is_rare()) break;
            if (code.is_literal()) {
                take_literal();
                continue;
            }
        }
        // A length takes at most 20 bits and a distance 28, which leaves enough to look up the next code.
        const auto after_length = stream.bits >> (code.bits() & 63);
        auto distance_code = distances.first_step(after_length);
        if (distance_code.is_rare()) [[unlikely]] {
            distance_code = distances.find(after_length);
            if (distance_code.is_rare()) break;
        }
        const std::size_t length = code.number(stream.bits);
        const std::size_t distance = distance_code.number(after_length);
        if (distance > static_cast<std::size_t>(to - output)) [[unlikely]]
            break;
        stream.drop(code.bits());
        stream.drop(distance_code.bits());
        code = literals_and_lengths.first_step(stream.bits);
        copy_match(to, distance, length);
        to += length;
    }
    position_ = 8 * (stream.next - input) - stream.count;
    output_size_ = to - output;
}

void Inflater::end_block() {
    (is_last_block_ ? seam_.end : seam_.last_block) = bits_dropped_ + position_;
    next_ = is_last_block_ ? Next::Nothing : Next::Header;
}

void Inflater::make_room() {
    if (output_size_ + room_for_a_turn < output_.size()) return;
    check_cancelled();
    flush();
    const auto kept = std::min(output_size_, window_size);
    std::memmove(output_.data(), output_.data() + output_size_ - kept, kept);
    flushed_ = output_size_ = kept;
    output_.resize(window_size + chunk_size + 2 * room_for_a_turn);
}

void Inflater::flush() {
    out_.write(std::string_view(output_).substr(flushed_, output_size_ - flushed_));
    flushed_ = output_size_;
}

}  // namespace cudalayer
