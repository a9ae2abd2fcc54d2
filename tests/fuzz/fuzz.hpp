#pragma once

#include <cstdlib>

#include "layers/util/error.hpp"

namespace cudalayer {

// Each fuzzer defines it. An Error is a refusal, and so is fine.
void fuzz(std::string_view input);

// For what must hold of any input that was accepted. Here an Error is a fault.
inline void require(const auto& holds) noexcept {
    if (!holds()) std::abort();
}

}  // namespace cudalayer
