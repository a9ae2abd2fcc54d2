#include "tests/fuzz/fuzz.hpp"
#include "tests/unit/inflating.hpp"

// The first byte says in how large pieces the stream behind it arrives.
void cudalayer::fuzz(std::string_view input) {
    if (input.empty()) return;
    const std::size_t step = 1 + static_cast<unsigned char>(input[0]) * 16;
    require([&] { return test::is_inflated_rightly(input.substr(1), step); });
}
