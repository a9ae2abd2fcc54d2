#pragma once

#include "layers/util/text.hpp"

namespace cudalayer {

// An option or an argument of the command line. The parser, the help, the manual page and the completions are all made
// from these.
struct Option {
    // Values that only the catalogue knows.
    enum class Offers { Nothing, Toolkits, Components };

    std::string name;   // without dashes; in capitals for a positional argument
    std::string value;  // what the value is called; empty for a flag
    std::string help;
    char letter = 0;
    bool required = false;
    bool repeatable = false;
    Strings choices;
    Offers offers = Offers::Nothing;
    std::string group;  // its heading in the help

    bool is_positional() const { return name != lower(name); }
    std::string full_help() const { return repeatable ? help + "; repeatable" : help; }
};
using Options = std::vector<Option>;

}  // namespace cudalayer
