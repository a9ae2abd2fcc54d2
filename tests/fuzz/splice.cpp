#include "tests/fuzz/fuzz.hpp"
#include "tests/unit/wheels.hpp"

// A bare deflate stream, which gets the right CRC and size so that the fuzzer need not find them.
void cudalayer::fuzz(std::string_view input) {
    StringSink content;
    const ZipMember limit{.deflated = true, .size = 1'000'000};
    MemberDecoder(limit, content).write(input);
    const auto packed = test::pack(test::wheel_of({{"nvidia/x/a/b", content.text, std::string(input)}}));
    require([&] { return test::files_of(test::gunzip(packed.blob)).at("usr/local/cuda/a/b") == content.text; });
}
