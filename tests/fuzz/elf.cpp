#include "layers/rootfs/elf.hpp"

#include "tests/fuzz/fuzz.hpp"

namespace cudalayer {
namespace {

// All that a caller can ask of a file.
Strings answers_of(const ElfFile& file) {
    Strings answers = {file.arch,           file.is_program ? "program" : "library",
                       file.interpreter,    file.soname,
                       join(file.needed),   join(file.rpath),
                       join(file.versions), join(file.runpath.value_or(Strings()))};
    for (const auto& import : file.imports()) {
        const auto version = import.version != nullptr ? import.version->file + " " + import.version->version : "";
        answers.push_back(fmt::format("{} {} {}", import.symbol, version, file.provides(import)));
    }
    return answers;
}

// The reader answers damage with no file, so an Error is a fault here.
std::optional<Strings> answers_of(std::string content) noexcept {
    MemoryBytes bytes(std::move(content));
    const auto file = ElfFile::parse(bytes);
    return file ? std::optional(answers_of(*file)) : std::nullopt;
}

}  // namespace

// Bytes behind a file that was accepted, such as a signature, change nothing.
void fuzz(std::string_view input) {
    const auto answers = answers_of(std::string(input));
    require([&] { return !answers || answers_of(std::string(input) + std::string(64, '\xff')) == answers; });
}

}  // namespace cudalayer
