#pragma once

#include <map>

#include "layers/util/text.hpp"

namespace cudalayer {

// Writes to standard output, and throws where that fails.
void print(std::string_view text);
void print_message(std::string_view text);

// Text from a file or a server, with the control characters that could drive a terminal spelled out.
std::string printable(std::string_view text);

// Text in lines that fit the terminal, broken between words. Each starts with `indent` spaces and ends in a newline.
std::string wrapped(std::string_view text, std::size_t indent = 0);

// Rows in aligned columns. `align` has an 'r' for each column that is set to the right.
std::string columns(const std::vector<Strings>& rows, std::string_view align = "", std::string_view indent = "");

// `width` cells, of which the share `part / whole` is filled.
std::string bar(std::uint64_t part, std::uint64_t whole, std::size_t width, std::string_view empty = " ");

// The items with commas between them, in wrapped lines. Nothing where there are none.
std::string listed(const Strings& items, std::size_t indent);
// A title with a count, and below it the items in wrapped lines. Nothing where there are none.
std::string named_list(const std::string& title, const Strings& items);
std::string package_list(const std::map<std::string, std::string>& versions);

}  // namespace cudalayer
