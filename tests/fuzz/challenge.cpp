#include "builder/services/registry/challenge.hpp"

#include "layers/util/text.hpp"
#include "tests/fuzz/fuzz.hpp"

void cudalayer::fuzz(std::string_view input) {
    parse_challenges(input);
    const auto quoted = replace_all(replace_all(std::string(input), "\\", "\\\\"), "\"", "\\\"");
    require([&] { return parse_challenges("Bearer realm=\"" + quoted + "\"").at(0).parameter("realm") == input; });
}
