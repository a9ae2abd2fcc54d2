#include "layers/compress/inflater.hpp"

#include <gtest/gtest.h>
#include <zlib.h>

#include <map>
#include <random>

#include "layers/util/task.hpp"
#include "tests/unit/inflating.hpp"
#include "tests/unit/wheels.hpp"

namespace cudalayer::test {
namespace {

// Like a library's code: bytes of very unequal frequency, between repeats at every distance.
std::string like_code(std::mt19937& random, std::size_t size) {
    std::geometric_distribution<unsigned> byte(1.0 / static_cast<double>(2 + random() % 40));
    std::string bytes = "x";
    while (bytes.size() < size) {
        for (auto literals = random() % 12; literals > 0; --literals) bytes += static_cast<char>(byte(random));
        const std::size_t reach = std::size_t{2} << random() % 15;
        const auto distance = 1 + random() % std::min(bytes.size(), reach);
        for (auto length = random() % (random() % 20 == 0 ? 600 : 12); length > 0; --length)
            bytes += bytes[bytes.size() - distance];
    }
    return bytes;
}

std::string any_deflated(std::mt19937& random, const std::string& content) {
    constexpr std::array strategies = {Z_DEFAULT_STRATEGY, Z_DEFAULT_STRATEGY, Z_HUFFMAN_ONLY, Z_RLE, Z_FIXED};
    const auto level = static_cast<int>(random() % 7);
    const auto strategy = strategies.at(random() % strategies.size());
    return deflated(content, level, strategy, random() % 2 == 0 ? 0 : content.size() / 3);
}

// Blocks of the fixed code, whose positions the test knows since it counts their bits itself.
struct KnownBlocks {
    std::string packed, content;
    Seam seam;
};

// A literal from 144 on has a code of 9 bits, so each one moves what follows it to the next alignment.
KnownBlocks blocks_with_literals(const std::vector<unsigned>& counts) {
    BitWriter bits;
    KnownBlocks blocks;
    for (std::size_t block = 0; block < counts.size(); ++block) {
        blocks.seam.last_block = bits.size();
        bits.number(block + 1 == counts.size() ? 1 : 0, 1).number(1, 2);
        for (unsigned i = 0; i < counts[block]; ++i) {
            bits.code(0b110010000 + i, 9);
            blocks.content += static_cast<char>(144 + i);
        }
        bits.code(0, 7);
    }
    blocks.seam.end = bits.size();
    blocks.packed = bits.bytes();
    return blocks;
}

// Writes streams that no compressor would.
class HandMadeStream {
public:
    // By symbol, the length of its code.
    using Lengths = std::map<unsigned, unsigned>;

    // Starts the last block. In its header, each length from 0 to 15 has a code of four bits.
    HandMadeStream(Lengths literals, Lengths distances, unsigned literal_count = 286, unsigned distance_count = 30)
        : literals_(std::move(literals)), distances_(std::move(distances)) {
        extra(1, 1).extra(2, 2).extra(literal_count - 257, 5).extra(distance_count - 1, 5).extra(15, 4);
        for (unsigned i = 0; i < 19; ++i) extra(i < 3 ? 0 : 4, 3);
        for (unsigned i = 0; i < literal_count; ++i) code(literals_.contains(i) ? literals_.at(i) : 0, 4);
        for (unsigned i = 0; i < distance_count; ++i) code(distances_.contains(i) ? distances_.at(i) : 0, 4);
    }

    HandMadeStream& symbol(unsigned number) { return code_of(literals_, number); }
    HandMadeStream& distance(unsigned number) { return code_of(distances_, number); }

    HandMadeStream& extra(unsigned value, unsigned bits) {
        bits_.number(value, bits);
        return *this;
    }

    std::string ended() { return symbol(256).bits_.bytes(); }

private:
    HandMadeStream& code(unsigned value, unsigned bits) {
        bits_.code(value, bits);
        return *this;
    }

    HandMadeStream& code_of(const Lengths& lengths, unsigned number) {
        const auto bits = lengths.at(number);
        unsigned value = 0;
        for (const auto& [other, other_bits] : lengths) {
            if (std::pair(other_bits, other) < std::pair(bits, number)) value += 1U << (bits - other_bits);
        }
        return code(value, bits);
    }

    Lengths literals_, distances_;
    BitWriter bits_;
};

// Trailing bytes bring the stream's last symbols into reach of the fast loop.
void expect_verdict(const std::string& packed, bool is_sound) {
    EXPECT_EQ(inflated_at_once(packed).has_value(), is_sound);
    EXPECT_TRUE(is_inflated_rightly(packed, 1));
    EXPECT_TRUE(is_inflated_rightly(packed + std::string(100, '\0'), chunk_size));
}

TEST(Inflater, FindsTheSeamThatTheStreamWasBuiltWith) {
    for (unsigned before = 0; before < 8; ++before) {
        for (unsigned last = 0; last < 8; ++last) {
            const auto blocks = blocks_with_literals({3, 0, before, last});
            for (const std::size_t step : {1, 2, 3, 100}) {
                const auto inflated = inflated_in_steps(blocks.packed + "trailing", step).value();
                EXPECT_EQ(inflated.content, blocks.content);
                EXPECT_EQ(inflated.seam.last_block, blocks.seam.last_block);
                EXPECT_EQ(inflated.seam.end, blocks.seam.end);
            }
        }
    }
}

// The splice changes a chunk's bits before it sees the next chunk.
TEST(Inflater, KnowsTheLastBlockAsSoonAsItsFirstBitHasCome) {
    for (unsigned before = 0; before < 8; ++before) {
        const auto blocks = blocks_with_literals({before, 0, 5});
        NullSink nowhere;
        Inflater inflater(nowhere, 0);
        inflater.write(blocks.packed.substr(0, blocks.seam.last_block / 8 + 1));
        EXPECT_EQ(inflater.seam().last_block, blocks.seam.last_block);
        EXPECT_EQ(inflater.seam().end, Seam::unknown);
    }
}

TEST(Inflater, FindsNoEndInAStreamThatIsCutShort) {
    const auto packed = blocks_with_literals({4, 4}).packed;
    for (std::size_t size = 0; size < packed.size(); ++size) EXPECT_FALSE(inflated_in_steps(packed.substr(0, size), 1));
}

TEST(Inflater, EndsAStreamWhoseContentFillsItsBufferExactly) {
    for (std::size_t size = 400; size < 1200; ++size)
        ASSERT_TRUE(is_inflated_rightly(deflated(std::string(size, 'a')), chunk_size)) << size;
}

TEST(Inflater, SaysWhatIsWrongWithACorruptStream) {
    NullSink nowhere;
    EXPECT_THAT([&] { Inflater(nowhere, 0).write("\x07"); }, refuses("deflate data is corrupt (invalid block type)"));
}

TEST(Inflater, StopsWithinOneWriteWhenItIsCancelled) {
    const auto packed = deflated(std::string(8 * chunk_size, 'a'));
    StringSink content;
    std::atomic<bool> is_cancelled = false;
    Task task([&] {
        while (!is_cancelled) std::this_thread::yield();
        Inflater(content, 8 * chunk_size).write(packed);
    });
    task.cancel();
    is_cancelled = true;
    EXPECT_THROW(task.join(), Interrupted);
    EXPECT_LT(content.text.size(), 2 * chunk_size);
}

TEST(Inflater, GivesTheContentAndASoundSeamInPiecesOfAnySize) {
    std::mt19937 random(1);
    for (int round = 0; round < 150; ++round) {
        const auto content = like_code(random, std::size_t{2} << round % 20);
        const auto packed = any_deflated(random, content);
        ASSERT_TRUE(inflated_at_once(packed) == content);
        for (const std::size_t step : {1 + random() % 7, 30 + random() % 100, chunk_size})
            ASSERT_TRUE(is_inflated_rightly(packed, step)) << "round " << round << ", step " << step;
    }
}

TEST(Inflater, GivesZlibsVerdictOnDamagedStreams) {
    std::mt19937 random(2);
    int refused = 0;
    constexpr int rounds = 20'000;
    for (int round = 0; round < rounds / 100; ++round) {
        const auto sound = any_deflated(random, like_code(random, 100 + random() % 3000));
        for (int damage = 0; damage < 100; ++damage) {
            auto packed = sound;
            auto& byte =
                packed[random() % (damage % 2 == 0 ? packed.size() : std::min<std::size_t>(packed.size(), 60))];
            byte = static_cast<char>(byte ^ (1 << random() % 8));
            refused += inflated_at_once(packed) ? 0 : 1;
            ASSERT_TRUE(is_inflated_rightly(packed, damage % 3 == 0 ? 5 : chunk_size)) << round << " " << damage;
        }
    }
    EXPECT_GT(refused, rounds / 10);
    EXPECT_LT(refused, rounds * 9 / 10);
}

TEST(Inflater, RefusesTheHuffmanCodesThatZlibRefuses) {
    const HandMadeStream::Lengths letters = {{'a', 1}, {256, 2}, {257, 2}};
    expect_verdict(HandMadeStream({{256, 1}}, {}).ended(), true);
    expect_verdict(HandMadeStream({{256, 2}}, {}).ended(), false);
    expect_verdict(HandMadeStream({{'a', 1}, {256, 2}}, {}).symbol('a').ended(), false);
    expect_verdict(HandMadeStream({{'a', 1}, {'b', 1}, {256, 1}}, {}).ended(), false);
    expect_verdict(HandMadeStream(letters, {{0, 2}, {1, 2}}).ended(), false);
    expect_verdict(HandMadeStream(letters, {}, 287, 30).ended(), false);
    expect_verdict(HandMadeStream(letters, {}, 286, 31).ended(), false);
    // With one distance, the other code of one bit stands for nothing.
    expect_verdict(HandMadeStream(letters, {{0, 1}}).symbol('a').symbol(257).extra(0, 1).ended(), true);
    expect_verdict(HandMadeStream(letters, {{0, 1}}).symbol('a').symbol(257).extra(1, 1).ended(), false);
    expect_verdict(HandMadeStream(letters, {}).symbol('a').symbol(257).extra(0, 1).ended(), false);
    // In a layer, the bytes before a member's start would be the tar's header.
    expect_verdict(HandMadeStream(letters, {{1, 1}}).symbol('a').symbol(257).distance(1).ended(), false);
}

TEST(Inflater, TakesTheLongestCodesAndTheFarthestMatches) {
    HandMadeStream::Lengths literals = {{256, 15}, {284, 15}};
    HandMadeStream::Lengths distances = {{0, 15}, {29, 15}};
    for (unsigned bits = 1; bits < 15; ++bits) literals[bits] = distances[bits] = bits;
    HandMadeStream stream(literals, distances);
    for (unsigned i = 0; i < 32768; ++i) stream.symbol(1 + i * i % 14);
    for (unsigned i = 0; i < 5000; ++i) {
        for (unsigned run = i % 7; run > 0; --run) stream.symbol(11 + i % 2);
        stream.symbol(284).extra(i % 32, 5).distance(29).extra(8191 - i % 3, 13);
    }
    expect_verdict(stream.ended(), true);
}

}  // namespace
}  // namespace cudalayer::test
