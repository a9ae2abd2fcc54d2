#pragma once

#include <system_error>

#include "layers/os/file.hpp"
#include "layers/util/error.hpp"

namespace cudalayer {

// For a system call that failed with `code`. Throws Exhausted where the process met a limit, and else an Error.
[[noreturn]] inline void throw_system_failure(std::string_view action, const std::string& object,
                                              std::error_code code) {
    const auto message = fmt::format("cannot {} {}: {}", action, object, code.message());
    if (code == std::errc::too_many_files_open || code == std::errc::too_many_files_open_in_system ||
        code == std::errc::not_enough_memory || code == std::errc::resource_unavailable_try_again)
        throw Exhausted(message);
    throw Error("{}", message);
}

// Of this thread's last system call.
std::error_code last_failure();

[[noreturn]] inline void throw_system_failure(std::string_view action, const fs::path& path) {
    const auto code = last_failure();
    throw_system_failure(action, path.string(), code);
}

}  // namespace cudalayer
