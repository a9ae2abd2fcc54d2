#include "layers/oci/reference.hpp"

#include "tests/fuzz/fuzz.hpp"

void cudalayer::fuzz(std::string_view input) {
    const auto reference = Reference::parse(input);
    require([&] {
        return Reference::parse(reference.str()) == reference && Reference::parse(reference.familiar()) == reference;
    });
}
