#include "builder/services/registry/challenge.hpp"

#include "layers/util/text.hpp"

namespace cudalayer {
namespace {

std::string take_until(std::string_view& rest, std::string_view stops) {
    std::string taken(rest.substr(0, rest.find_first_of(stops)));
    rest = trim(rest.substr(taken.size()));
    return taken;
}

std::string take_value(std::string_view& rest) {
    if (!rest.starts_with('"')) return take_until(rest, ", \t");
    std::string value;
    std::size_t at = 1;
    for (; at < rest.size() && rest[at] != '"'; ++at) {
        if (rest[at] == '\\' && at + 1 < rest.size()) ++at;
        value += rest[at];
    }
    rest.remove_prefix(std::min(at + 1, rest.size()));
    return value;
}

}  // namespace

std::vector<Challenge> parse_challenges(std::string_view header) {
    std::vector<Challenge> challenges;
    for (auto rest = trim(header); !rest.empty(); rest = trim(rest)) {
        if (rest.starts_with(',')) {
            rest.remove_prefix(1);
            continue;
        }
        const auto word = lower(take_until(rest, "=, \t"));
        if (!rest.starts_with('=')) {
            challenges.push_back({word});
            continue;
        }
        rest = trim(rest.substr(1));
        const auto value = take_value(rest);
        if (!challenges.empty()) challenges.back().parameters.emplace(word, value);
    }
    return challenges;
}

}  // namespace cudalayer
