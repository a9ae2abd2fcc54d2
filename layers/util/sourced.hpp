#pragma once

#include <string>

namespace cudalayer {

// A setting's value, and the option, variable or file that gave it. Messages about the value name the source.
struct Sourced {
    std::string value;
    std::string source;
};

}  // namespace cudalayer
