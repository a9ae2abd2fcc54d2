#include "layers/toolkit/driver_stub.hpp"

#include <set>

#include "layers/util/error.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {
namespace {

bool is_function_name(const std::string& word) {
    return word.size() > 2 && word.starts_with("cu") && word[2] >= 'A' && word[2] <= 'Z' && is_word(word, "_");
}

// Declarations give the plain names. Lines such as `#define cuMemcpy2D __CUDA_API_PTDS(cuMemcpy2D_v2)` give the
// versioned ones, and their twins for per-thread streams.
std::set<std::string> function_names(std::string_view header) {
    std::set<std::string> names;
    for (const auto& line : split(header, "\n")) {
        const auto words = split(line, " \t()");
        for (std::size_t i = 1; i < words.size(); ++i) {
            if (!is_function_name(words[i]) || (words[i - 1] != "CUDAAPI" && words[0] != "#define")) continue;
            names.insert(words[i]);
            if (words[i - 1] == "__CUDA_API_PTDS") names.insert(words[i] + "_ptds");
            if (words[i - 1] == "__CUDA_API_PTSZ") names.insert(words[i] + "_ptsz");
        }
    }
    if (names.empty()) throw Error("its cuda.h declares no driver function");
    return names;
}

// A structure of ELF for 64 bits: each field's value and its size in bytes.
std::string fields(std::initializer_list<std::pair<std::uint64_t, std::size_t>> values) {
    std::string bytes;
    for (const auto& [value, size] : values) append_le(bytes, value, size);
    return bytes;
}

std::uint64_t add_string(std::string& table, std::string_view text) {
    const auto offset = table.size();
    table.append(text).push_back('\0');
    return offset;
}

enum StubSection { Null, Text, Symbols, Names, Dynamic, SectionNames, Count };
constexpr std::size_t elf_header_size = 64, program_header_size = 56, section_header_size = 64;
constexpr std::size_t elf_symbol_size = 24, dynamic_entry_size = 16;

struct SectionHeader {
    enum Type { ProgramBits = 1, StringTable = 3, DynamicTable = 6, DynamicSymbols = 11 };
    enum Flags { Allocated = 2, Executable = 4 };
    std::uint64_t type = 0, flags = 0, link = 0, first_global_symbol = 0, entry_size = 0;
};

std::string elf_header(const Platform& platform, std::uint64_t section_headers_offset) {
    constexpr std::uint64_t shared_object = 3, current_version = 1;
    const std::uint64_t machine = platform.arch == "arm64" ? 183 : 62;
    std::string identity = "\177ELF\2\1\1";  // 64 bits, little-endian, version 1
    identity.resize(16, '\0');
    // It has no entry point, no program headers and no flags.
    return identity +
           fields({{shared_object, 2},
                   {machine, 2},
                   {current_version, 4},
                   {0, 8},
                   {0, 8},
                   {section_headers_offset, 8},
                   {0, 4}}) +
           fields({{elf_header_size, 2},
                   {program_header_size, 2},
                   {0, 2},
                   {section_header_size, 2},
                   {Count, 2},
                   {SectionNames, 2}});
}

}  // namespace

std::string driver_stub(std::string_view cuda_h, const Platform& platform) {
    constexpr std::uint64_t function_size = 4, global_function = 0x12, soname_entry = 14;

    std::string names(1, '\0');
    std::string text;
    std::string symbols(elf_symbol_size, '\0');
    for (const auto& name : function_names(cuda_h)) {
        const auto address = elf_header_size + text.size();
        symbols +=
            fields({{add_string(names, name), 4}, {global_function, 2}, {Text, 2}, {address, 8}, {function_size, 8}});
        text.append(function_size, '\0');
    }
    const auto dynamic =
        fields({{soname_entry, 8}, {add_string(names, "libcuda.so.1"), 8}}) + std::string(dynamic_entry_size, '\0');

    std::string body;
    std::string section_names(1, '\0');
    std::string headers(section_header_size, '\0');
    const auto add_section = [&](std::string_view name, const std::string& content, const SectionHeader& header) {
        constexpr std::uint64_t alignment = 8;
        const auto name_offset = add_string(section_names, name);
        const auto offset = elf_header_size + body.size();
        const auto address = header.flags != 0 ? offset : 0;
        headers += fields(
            {{name_offset, 4}, {header.type, 4}, {header.flags, 8}, {address, 8}, {offset, 8}, {content.size(), 8}});
        headers += fields({{header.link, 4}, {header.first_global_symbol, 4}, {alignment, 8}, {header.entry_size, 8}});
        body.append(content).append(-content.size() % alignment, '\0');
    };
    using Header = SectionHeader;
    add_section(".text", text, {Header::ProgramBits, Header::Allocated | Header::Executable});
    add_section(".dynsym", symbols, {Header::DynamicSymbols, Header::Allocated, Names, 1, elf_symbol_size});
    add_section(".dynstr", names, {Header::StringTable, Header::Allocated});
    add_section(".dynamic", dynamic, {Header::DynamicTable, Header::Allocated, Names, 0, dynamic_entry_size});
    add_section(".shstrtab", section_names, {Header::StringTable});
    return elf_header(platform, elf_header_size + body.size()) + body + headers;
}

}  // namespace cudalayer
