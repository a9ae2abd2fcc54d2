#pragma once

#include <gmock/gmock.h>

#include "layers/pack/packer.hpp"
#include "layers/util/error.hpp"

namespace cudalayer::test {

// Appends little-endian numbers, each given with its width in bytes.
void append(std::string& bytes, std::initializer_list<std::pair<std::uint64_t, std::size_t>> fields);

// A zip member, with its packed bytes given apart so that a test can choose or damage them.
struct Member {
    std::string name;
    std::string content;
    std::string packed;
    unsigned method = 8;
    unsigned flags = 0;
};

// Raw deflate with zlib. With `flush_every`, the stream has many blocks.
std::string deflated(const std::string& content, int level = 6, int strategy = 0, std::size_t flush_every = 0);
Member member(const std::string& name, const std::string& content);

enum class ZipStyle { Plain, Zip64, Descriptors };
// Adds a METADATA file.
std::string wheel_of(std::vector<Member> members, ZipStyle style = ZipStyle::Plain);

// A made-up wheel's part in a toolkit, as the component "x".
Part part_of(const std::string& wheel, const std::string& project = "x");

struct PackedWheel {
    std::string blob;
    LayerRecord record;  // with no diff ID where a seam was used
    WheelFacts facts;
};
struct PackSettings {
    Compression compression;
    unsigned threads = 1;
    Seams seams;
};
PackedWheel pack(const std::string& wheel, const PackSettings& settings = {});

// With zlib, which must find exactly one member and a right trailer.
std::string gunzip(const std::string& blob);
// With libarchive: the files and links of a tar or a zip, by path.
std::map<std::string, std::string> files_of(const std::string& archive);

inline auto refuses(const std::string& cause) { return testing::ThrowsMessage<Error>(testing::HasSubstr(cause)); }

}  // namespace cudalayer::test
