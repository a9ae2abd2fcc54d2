#include "layers/rootfs/loader_cache.hpp"

#include "tests/fuzz/fuzz.hpp"

void cudalayer::fuzz(std::string_view input) {
    const auto entries = read_loader_cache(input);
    require([&] {
        const auto again = read_loader_cache(write_loader_cache(entries));
        return std::is_permutation(again.begin(), again.end(), entries.begin(), entries.end());
    });
}
