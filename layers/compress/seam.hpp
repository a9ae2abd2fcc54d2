#pragma once

#include <cstdint>

namespace cudalayer {

// Where a deflate stream's last block starts and ends, in bits from the stream's start.
struct Seam {
    static constexpr std::uint64_t unknown = UINT64_MAX;
    std::uint64_t last_block = 0;
    std::uint64_t end = unknown;
};

}  // namespace cudalayer
