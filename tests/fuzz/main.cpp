#include "tests/fuzz/fuzz.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) try {
    cudalayer::fuzz({data, size});
    return 0;
} catch (const cudalayer::Error&) {
    return 0;
}
