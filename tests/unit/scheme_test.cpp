#include "layers/rootfs/archive_reader.hpp"
#include "layers/toolkit/toolkit_tree.hpp"
#include "tests/unit/wheels.hpp"

namespace cudalayer::test {
namespace {

using namespace std::string_literals;

std::string wheel_with(const Strings& names) {
    std::vector<Member> members;
    members.reserve(names.size());
    for (const auto& name : names) members.push_back(member(name, "x"));
    return wheel_of(members);
}

TEST(ToolkitTree, MapsPathsAndAddsLinks) {
    const auto packed =
        pack(wheel_with({"nvidia/__init__.py", "nvidia/cu13/lib/libnvvm.so.4", "nvidia/cu13/lib/libx.alt.so.1",
                         "nvidia/cu13/lib/plugin.so.3", "nvidia/cu13/lib/cmake/x.cmake", "nvidia/cu13/.metadata/a",
                         "x-1.dist-info/licenses/License.txt"}));
    const std::map<std::string, std::string> expected = {
        {"usr/local/cuda/lib64/libnvvm.so.4", "x"},
        {"usr/local/cuda/lib64/libnvvm.so", "-> libnvvm.so.4"},
        {"usr/local/cuda/nvvm/lib64/libnvvm.so", "-> ../../lib64/libnvvm.so.4"},
        {"usr/local/cuda/lib64/plugin.so.3", "x"},
        {"usr/local/cuda/lib64/cmake/x.cmake", "x"},
        {"usr/local/cuda/share/licenses/x/License.txt", "x"}};
    EXPECT_EQ(files_of(packed.blob), expected);
    EXPECT_EQ(loadable_names(packed.facts.libraries, {"*.alt.so*"}), (Strings{"libnvvm.so", "libnvvm.so.4"}));
    EXPECT_TRUE(
        files_of(pack(wheel_with({"cusparselt/lib/liba.so.0"})).blob).contains("usr/local/cuda/lib64/liba.so.0"));
}

TEST(ToolkitTree, ModesGoByRule) {
    MemoryBytes blob(pack(wheel_with({"nvidia/x/bin/ptxas", "nvidia/x/lib/liba.so", "nvidia/x/lib/liba.a"})).blob);
    std::map<std::string, unsigned> modes;
    for (ArchiveReader reader(blob); const auto entry = reader.next();) modes[entry->path.name()] = entry->node.mode;
    const std::map<std::string, unsigned> expected = {{"usr", 0755},     {"local", 0755}, {"cuda", 0755},
                                                      {"bin", 0755},     {"lib64", 0755}, {"ptxas", 0755},
                                                      {"liba.so", 0755}, {"liba.a", 0644}};
    EXPECT_EQ(modes, expected);
}

TEST(ToolkitTree, RefusesMembersByName) {
    const std::vector<std::pair<Strings, std::string>> cases = {
        {{"nvidia/x/../../a"}, "member 'nvidia/x/../../a': its path escapes"},
        {{"/etc/passwd"}, "absolute"},
        {{"nvidia/x/a\0b"s}, "NUL"},
        {{"nvidia/x/..\\a"}, "backslash"},
        {{"nvidia/x/\xff"}, "not UTF-8"},
        {{"nvidia/x/.wh..wh..opq"}, "whiteout"},
        {{"nvidia/x/" + std::string(2000, 'a')}, "over the limit"},
        {{"nvidia/x/lib/a", "nvidia/y/lib64/a"}, "another one is also lib64/a"},
        {{"nvidia/x/a", "nvidia/x/a/b"}, "both a file and a folder"},
        {{"nvidia/__init__.py"}, "no CUDA files"},
    };
    for (const auto& each : cases) EXPECT_THAT([&] { pack(wheel_with(each.first)); }, refuses(each.second));
}

TEST(Zip, RefusesDamagedMembers) {
    const std::string name = "nvidia/x/a/b";
    const std::string text(1000, 'a');
    auto unfinished = deflated(text);
    unfinished[0] ^= 1;
    const std::vector<std::pair<Member, std::string>> cases = {
        {{name, text, "\x07"}, "deflate data is corrupt"},
        {{name, text, unfinished}, "no final block"},
        {{name, std::string(1000, 'b'), deflated(text)}, "its CRC is wrong"},
        {{name, text + "a", deflated(text)}, "not its declared 1001"},
        {{name, "a", deflated(std::string(5'000'000, 'a'))}, "more than its declared 1 bytes"},
        {{name, text, deflated(text), 8, 1}, "is encrypted"},
        {{name, text, text, 14}, "compression method 14"},
    };
    for (const auto& each : cases) {
        EXPECT_THAT([&] { pack(wheel_of({each.first})); }, testing::AllOf(refuses(each.second), refuses(name)));
    }
}

TEST(Zip, RefusesADamagedDirectory) {
    const auto wheel = wheel_of({member("nvidia/x/a/1", "x"), member("nvidia/x/a/2", "y")}, ZipStyle::Zip64);
    const auto changed = [&](std::size_t at, std::uint64_t value) {
        std::string field;
        append_le(field, value, 8);
        return std::string(wheel).replace(at, 8, field);
    };
    const auto second = wheel.rfind("a/2") + 7;  // its size, packed size and offset
    EXPECT_THAT([&] { pack(changed(second + 16, 0)); }, refuses("overlaps"));
    EXPECT_THAT([&] { pack(changed(second, 1ULL << 50U)); }, refuses("unpacks to over the limit of 64.00 GB"));
    EXPECT_THAT([&] { pack(changed(wheel.find("PK\6\6") + 32, 1'000'000)); }, refuses("members are over the limit"));
    for (std::size_t size = 0; size < wheel.size(); ++size) EXPECT_THROW(pack(wheel.substr(0, size)), Error);
}

TEST(Tar, AHugeSizeGoesInAPaxRecord) {
    MemoryBytes header(tar_header("big", Node(), 9'000'000'000));
    EXPECT_THAT(ArchiveReader(header).next(),
                testing::Optional(testing::Field(&ArchiveReader::Entry::size, 9'000'000'000)));
}

}  // namespace
}  // namespace cudalayer::test
