#pragma once

#include <system_error>

#include "layers/os/file.hpp"
#include "layers/util/error.hpp"

namespace cudalayer {

// The error for a system call that failed with `code`.
inline Error system_failure(std::string_view action, const std::string& object, std::error_code code) {
    const bool exhausted = code == std::errc::too_many_files_open || code == std::errc::too_many_files_open_in_system ||
                           code == std::errc::not_enough_memory || code == std::errc::resource_unavailable_try_again;
    return Error("cannot {} {}: {}", action, object, code.message())
        .as(exhausted ? Error::Kind::Exhausted : Error::Kind::Failure);
}

// Of this thread's last system call.
std::error_code last_failure();

inline Error system_failure(std::string_view action, const fs::path& path) {
    const auto code = last_failure();
    return system_failure(action, path.string(), code);
}

}  // namespace cudalayer
