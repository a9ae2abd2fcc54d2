#pragma once

#include "layers/util/text.hpp"

namespace cudalayer {

struct Expanded {
    std::string text;
    Strings unset;  // the variables whose ${NAME} still stands in it
};

// Puts a variable's value in place of each ${NAME}, so that a login need not stand in a file. In a URL's login, it
// escapes the characters that would end the login early.
Expanded with_variables(std::string_view text);

}  // namespace cudalayer
