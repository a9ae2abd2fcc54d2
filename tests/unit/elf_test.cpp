#include "layers/rootfs/elf.hpp"

#include "tests/unit/wheels.hpp"

namespace cudalayer::test {
namespace {

// A library for amd64 whose imports all have the one name that its string table holds.
std::string library_that_imports(const std::string& name, std::uint64_t imports) {
    constexpr std::uint64_t segments = 64, dynamic = 176, hash_table = 256, symbols = 264;
    const auto strings = symbols + 24 * (1 + imports);
    const auto size = strings + name.size() + 1;

    std::string bytes = "\177ELF\2\1\1";
    bytes.resize(16);
    append(bytes, {{3, 2}, {62, 2}, {1, 4}, {0, 8}, {segments, 8}, {0, 8}, {0, 4}, {64, 2}, {56, 2}, {2, 2}, {0, 6}});
    // One segment loads the whole file, and the other lists its tables.
    append(bytes, {{1, 8}, {0, 8}, {0, 8}, {0, 8}, {size, 8}, {size, 8}, {0, 8}});
    append(bytes, {{2, 8}, {dynamic, 8}, {dynamic, 8}, {0, 8}, {80, 8}, {80, 8}, {0, 8}});
    append(bytes, {{4, 8}, {hash_table, 8}, {5, 8}, {strings, 8}, {10, 8}, {name.size() + 1, 8}, {6, 8}, {symbols, 8}});
    bytes.resize(hash_table);
    append(bytes, {{1, 4}, {1 + imports, 4}});
    // Each symbol is global and undefined. The first of a table is never read.
    while (bytes.size() < strings) append(bytes, {{0, 4}, {0x10, 4}, {0, 8}, {0, 8}});
    return bytes + name + '\0';
}

TEST(Elf, TakesSymbolsThatShareAName) {
    MemoryBytes bytes(library_that_imports(std::string(100, 'a'), 1000));
    EXPECT_EQ(ElfFile::parse(bytes).value().imports().size(), 1000U);
}

TEST(Elf, RefusesAFileWhoseNamesAddUpToFarMoreThanItsSize) {
    MemoryBytes bytes(library_that_imports(std::string(100'000, 'a'), 1000));
    EXPECT_FALSE(ElfFile::parse(bytes));
}

}  // namespace
}  // namespace cudalayer::test
