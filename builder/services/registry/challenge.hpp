#pragma once

#include <map>
#include <string>
#include <vector>

namespace cudalayer {

// One way to log in, from a WWW-Authenticate header. The scheme and the parameters' names are in lower case.
struct Challenge {
    std::string scheme;
    std::map<std::string, std::string> parameters;

    std::string parameter(const std::string& name) const {
        return parameters.contains(name) ? parameters.at(name) : "";
    }
};

// Reads what it can; a header that is malformed gives fewer challenges, not an error.
std::vector<Challenge> parse_challenges(std::string_view header);

}  // namespace cudalayer
