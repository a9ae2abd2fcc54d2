#pragma once

#include <system_error>

#include "layers/os/file.hpp"

// What staging.cpp needs of each system.
namespace cudalayer {

// The try to have a file or folder to oneself, among threads and processes that also try.
struct Claim {
    std::shared_ptr<void> held;  // the claim lasts while this does, or until the process dies
    std::error_code failure;     // where the system cannot lock it at all

    // Someone else has it, or it was removed just now.
    bool is_busy() const { return held == nullptr && !failure; }
};
Claim try_to_claim(const fs::path& path);

// Gives a new file the owner and the rights of the one that it is to replace.
void copy_rights(const fs::path& earlier, const File& file);

}  // namespace cudalayer
