#pragma once

#include "builder/model/files/faults.hpp"
#include "builder/model/files/host_files.hpp"

namespace cudalayer {

// What a file's content shows that its name does not.
struct Inspection {
    std::optional<LeftOut::Reason> secret;  // Credential or PrivateKey
    bool is_text = false;
    bool is_program = false;  // by its first bytes, Linux could run it
    std::vector<FileFault> faults;
};

// Reads the file's start, and all of one that lists requirements. `path` is the one that the rules are tried on.
Inspection inspect_file(const HostFile& file, const ImagePath& path, const FileInputs& inputs);

// Up to `length` bytes.
std::string start_of(const fs::path& file, std::uint64_t length);

}  // namespace cudalayer
