#include "layers/pack/driver_stub.hpp"

#include <elf.h>

#include <bit>
#include <set>

#include "layers/base/error.hpp"
#include "layers/base/text.hpp"

namespace cudalayer {
namespace {

static_assert(std::endian::native == std::endian::little, "ELF structures are written as they lie in memory");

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

template <class Struct>
std::string bytes_of(const Struct& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

Elf64_Word add_string(std::string& table, std::string_view text) {
    const auto offset = table.size();
    table.append(text).push_back('\0');
    return offset;
}

}  // namespace

std::string driver_stub(std::string_view cuda_h, const Platform& platform) {
    enum Section : Elf64_Half { Null, Text, Symbols, Names, Dynamic, SectionNames, Count };
    constexpr Elf64_Addr function_size = 4;

    std::string names(1, '\0');
    std::string text;
    auto symbols = bytes_of(Elf64_Sym{});
    for (const auto& name : function_names(cuda_h)) {
        symbols += bytes_of(Elf64_Sym{add_string(names, name), ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), STV_DEFAULT, Text,
                                      sizeof(Elf64_Ehdr) + text.size(), function_size});
        text.append(function_size, '\0');
    }
    const auto dynamic = bytes_of(Elf64_Dyn{DT_SONAME, {add_string(names, "libcuda.so.1")}}) + bytes_of(Elf64_Dyn{});

    std::string body;
    std::string section_names(1, '\0');
    auto headers = bytes_of(Elf64_Shdr{});
    const auto add_section = [&](std::string_view name, const std::string& content, Elf64_Shdr header) {
        header.sh_name = add_string(section_names, name);
        header.sh_offset = sizeof(Elf64_Ehdr) + body.size();
        header.sh_addr = header.sh_flags != 0 ? header.sh_offset : 0;
        header.sh_size = content.size();
        header.sh_addralign = 8;
        headers += bytes_of(header);
        body.append(content).append(-content.size() % 8, '\0');
    };
    add_section(".text", text, {.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC | SHF_EXECINSTR});
    add_section(".dynsym", symbols,
                {.sh_type = SHT_DYNSYM,
                 .sh_flags = SHF_ALLOC,
                 .sh_link = Names,
                 .sh_info = 1,
                 .sh_entsize = sizeof(Elf64_Sym)});
    add_section(".dynstr", names, {.sh_type = SHT_STRTAB, .sh_flags = SHF_ALLOC});
    add_section(".dynamic", dynamic,
                {.sh_type = SHT_DYNAMIC, .sh_flags = SHF_ALLOC, .sh_link = Names, .sh_entsize = sizeof(Elf64_Dyn)});
    add_section(".shstrtab", section_names, {.sh_type = SHT_STRTAB});

    const Elf64_Ehdr header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                            .e_type = ET_DYN,
                            .e_machine = static_cast<Elf64_Half>(platform.arch == "arm64" ? EM_AARCH64 : EM_X86_64),
                            .e_version = EV_CURRENT,
                            .e_shoff = sizeof(Elf64_Ehdr) + body.size(),
                            .e_ehsize = sizeof(Elf64_Ehdr),
                            .e_phentsize = sizeof(Elf64_Phdr),
                            .e_shentsize = sizeof(Elf64_Shdr),
                            .e_shnum = Count,
                            .e_shstrndx = SectionNames};
    return bytes_of(header) + body + headers;
}

}  // namespace cudalayer
