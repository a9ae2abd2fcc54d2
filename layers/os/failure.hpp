#pragma once

#include <cerrno>
#include <system_error>

#include "layers/base/error.hpp"

namespace cudalayer {

// The error for a system call that failed with `code`.
inline Error system_failure(std::string_view action, const std::string& object, int code = errno) {
    const bool exhausted = code == EMFILE || code == ENFILE || code == ENOMEM || code == EAGAIN;
    return Error("cannot {} {}: {}", action, object, std::generic_category().message(code))
        .as(exhausted ? Error::Kind::Exhausted : Error::Kind::Failure);
}

}  // namespace cudalayer
