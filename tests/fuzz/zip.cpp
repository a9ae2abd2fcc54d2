#include "tests/fuzz/fuzz.hpp"
#include "tests/unit/wheels.hpp"

// A whole wheel. Whatever is accepted must give a layer that zlib reads.
void cudalayer::fuzz(std::string_view input) {
    const auto packed = test::pack(std::string(input));
    require([&] { return Digest::of(test::gunzip(packed.blob)) == packed.record.diff_id; });
}
