#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <zlib.h>

#include <random>

#include "tests/unit/wheels.hpp"

namespace cudalayer::test {
namespace {

using namespace std::string_literals;

// `letters` sets how well it compresses.
std::string noise(unsigned seed, std::size_t size, unsigned letters) {
    std::mt19937 random(seed);
    std::string bytes(size, '\0');
    for (auto& byte : bytes) byte = static_cast<char>(random() % letters);
    return bytes;
}

void expect_equal(const std::vector<Member>& members, ZipStyle style) {
    const auto wheel = wheel_of(members, style);
    const auto packed = pack(wheel);
    const auto tar = gunzip(packed.blob);
    std::map<std::string, std::string> expected;
    for (const auto& each : members) expected["usr/local/cuda/" + split_once(each.name, "x/").second] = each.content;
    RC_ASSERT(files_of(tar) == expected);
    RC_ASSERT(files_of(packed.blob) == expected);
    RC_ASSERT(Digest::of(tar) == packed.record.diff_id);
    RC_ASSERT(BlobId::of(packed.blob) == packed.record.blob);
    RC_ASSERT(pack(wheel, {.seams = packed.facts.seams}).blob == packed.blob);
}

RC_GTEST_PROP(Splice, ALayerEqualsItsWheel, ()) {
    std::vector<Member> members;
    for (auto count = *rc::gen::inRange(1, 6); count > 0; --count) {
        const auto size = *rc::gen::element(0, 1, 511, 512, 65535, 65536, 262'144, 600'000) + *rc::gen::inRange(0, 40);
        const auto content = noise(*rc::gen::arbitrary<unsigned>(), size, *rc::gen::element(1, 4, 200, 256));
        const auto name =
            "nvidia/x/share/" + std::string(*rc::gen::element(1, 78, 79, 200), 'n') + std::to_string(count);
        const auto strategy = *rc::gen::element(Z_DEFAULT_STRATEGY, Z_HUFFMAN_ONLY, Z_RLE, Z_FIXED);
        const auto packed = deflated(content, *rc::gen::element(0, 1, 4), strategy, *rc::gen::element(0, 1000, 70'000));
        members.push_back(*rc::gen::inRange(0, 8) == 7 ? Member{name, content, content, 0}
                                                       : Member{name, content, packed});
    }
    const auto style = *rc::gen::element(ZipStyle::Plain, ZipStyle::Zip64, ZipStyle::Descriptors);
    expect_equal(members, style);
    // Our reader of zip files, against libarchive's.
    MemoryBytes wheel(wheel_of(members, style));
    const Zip zip(wheel);
    std::map<std::string, std::string> ours;
    for (const auto& each : zip.members()) ours[each.name] = zip.read(each);
    RC_ASSERT(ours == files_of(wheel_of(members, style)));
}

TEST(Splice, EveryKindOfLastBlockAtEveryAlignment) {
    std::set<std::tuple<unsigned, unsigned, unsigned>> seen;  // its type, and the bits at which it starts and ends
    for (unsigned seed = 0; seed < 6000; ++seed) {
        const auto content = noise(seed, 300 + seed % 97, 5) + noise(seed, 300, seed % 3 == 0 ? 256 : 7);
        const auto packed = deflated(content, 6, seed % 3 == 1 ? Z_FIXED : Z_DEFAULT_STRATEGY, content.size() - 299);
        NullSink nowhere;
        const ZipMember zipped{.deflated = true, .size = content.size()};
        MemberDecoder decoder(zipped, nowhere);
        decoder.write(packed);
        const auto [start, end] = decoder.seam();
        const auto type = (read_le(packed, start / 8, 2) >> (start % 8 + 1)) & 3U;
        if (!seen.emplace(type, start % 8, end % 8).second) continue;
        expect_equal({{"nvidia/x/a/1", content, packed}, {"nvidia/x/a/2", content, packed + "trailing"}},
                     ZipStyle::Plain);
    }
    // A stored block always ends on a byte.
    EXPECT_EQ(seen.size(), 8 + 64 + 64);
}

TEST(Splice, ASeamOnTheEdgeOfAChunk) {
    const auto content = noise(1, chunk_size + 100, 256);
    for (auto size = chunk_size - 45; size < chunk_size - 10; ++size) {
        const auto part = content.substr(0, size) + "aaaaaaaa";
        expect_equal({{"nvidia/x/a/1", part, deflated(part, 0, 0, size)}}, ZipStyle::Plain);
    }
}

// Users' locks hold digests of this format. The deflate bytes are spelled out, so that no zlib can move them.
TEST(Splice, LiteralDigests) {
    const auto packed = pack(
        wheel_of({{"nvidia/x/lib/libx.so.1", "hello hello hello\n", "\xcb\x48\xcd\xc9\xc9\x57\xc8\x40\x90\x5c\x00"s},
                  {"nvidia/x/include/" + std::string(120, 'h'), "stored", "stored", 0},
                  {"nvidia/x/bin/\xc3\xa9", "", "\x03\x00"s}}));
    EXPECT_EQ(packed.record.blob.digest.hex(), "5649a8c79199a87344545522c9d597c51e784bc6703761286a5dd9ca87358991");
    EXPECT_EQ(packed.record.diff_id.hex(), "80853ac40f9f3536bcd6405e457e499b78a94fdddc49490f27cb99fdea6633ae");
    EXPECT_EQ(files_of(packed.blob).at("usr/local/cuda/lib64/libx.so.1"), "hello hello hello\n");
}

TEST(Splice, AWrongSeamChangesTheDigest) {
    const auto wheel = wheel_of({member("nvidia/x/a/1", noise(1, 300'000, 9))});
    const auto packed = pack(wheel);
    auto seams = packed.facts.seams;
    seams.at("nvidia/x/a/1").end -= 8;
    EXPECT_NE(pack(wheel, {.seams = seams}).record.blob, packed.record.blob);
}

TEST(Splice, TwoWheelsInALayerMayShareALargeMembersName) {
    const std::string licence = "nvidia/x/LICENSE";
    const std::map<std::string, std::string> texts = {{"a", noise(1, 400'000, 9)}, {"b", noise(2, 300'000, 30)}};
    LayerPlan plan{.generated = {{"usr/local/cuda/note", Node::file("generated")}}};
    std::map<Digest, std::string> wheels;
    std::map<std::string, std::string> expected = {{"usr/local/cuda/note", "generated"}};
    for (const auto& [name, text] : texts) {
        const auto wheel = wheel_of({member(licence, text), member("nvidia/x/include/" + name, name)});
        wheels[plan.parts.emplace_back(part_of(wheel, name)).wheel.sha256] = wheel;
        expected["usr/local/cuda/share/licenses/" + name + "/LICENSE"] = text;
        expected["usr/local/cuda/include/" + name] = name;
    }
    const ReadWheel read = [&](const Pin& pin, const auto& work) {
        MemoryBytes bytes(wheels.at(pin.sha256));
        work(bytes);
    };
    StringSink first;
    const auto packed = pack_layer(plan, read, {}, first);
    EXPECT_TRUE(files_of(gunzip(first.text)) == expected);

    PackOptions with_seams;
    for (const auto& [wheel, facts] : packed.wheels) with_seams.seams[wheel] = {{licence, facts.seams.at(licence)}};
    StringSink second;
    EXPECT_FALSE(pack_layer(plan, read, with_seams, second).diff_id);
    EXPECT_TRUE(second.text == first.text);
}

TEST(Splice, TheLayerIsNotEndedBeforeTheWheelIsConfirmed) {
    const auto bytes = wheel_of({member("nvidia/x/a/1", noise(1, 600'000, 256))});
    MemoryBytes wheel(bytes);
    StringSink blob;
    const ReadWheel read = [&](const Pin& /*pin*/, const auto& work) {
        work(wheel);
        throw Error("wrong hash");
    };
    EXPECT_THAT([&] { pack_layer({.parts = {part_of(bytes)}}, read, {}, blob); }, refuses("wrong hash"));
    EXPECT_THAT([&] { gunzip(blob.text.substr(0, blob.text.size() - 4) + "\0\0\x10\0"s); }, refuses("one gzip member"));
}

TEST(Zstd, WrapsTheSameTarForAnyThreads) {
    const auto wheel = wheel_of({member("nvidia/x/a/1", noise(1, 20'000'000, 2))});
    const auto one = pack(wheel, {.compression = {1}, .threads = 1});
    EXPECT_EQ(pack(wheel, {.compression = {1}, .threads = 5}).record, one.record);
    EXPECT_EQ(pack(wheel).record.diff_id, one.record.diff_id);
    EXPECT_TRUE(files_of(one.blob) == files_of(pack(wheel).blob));
}

}  // namespace
}  // namespace cudalayer::test
