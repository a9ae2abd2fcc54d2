#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cudalayer::test {

// What a whole and sound deflate stream holds.
struct Inflated {
    std::string content;
    std::uint64_t last_block = 0;
    std::uint64_t end = 0;
    bool operator==(const Inflated&) const = default;
};

// Both give nothing for a stream that they refuse, or that does not end.
std::optional<Inflated> inflated_by_zlib(std::string_view packed);
// It is fed `step` bytes at a time.
std::optional<Inflated> inflated_by_us(std::string_view packed, std::size_t step);

}  // namespace cudalayer::test
