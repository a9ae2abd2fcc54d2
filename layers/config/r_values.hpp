#pragma once

#include "layers/util/text.hpp"

// R's values in its text serialisation, version 2, so that a package can be laid down with no R at hand.
namespace cudalayer::r_values {

using Tagged = std::vector<std::pair<std::string, std::string>>;

// These take plain text and numbers.
std::string characters(const Strings& texts, const Tagged& attributes = {});
std::string named_characters(const Tagged& texts);
std::string integers(const std::vector<std::size_t>& numbers);
std::string logical(bool value);
// These take values.
std::string list(const Strings& items, const Tagged& attributes = {});
std::string named_list(const Tagged& items, Tagged attributes = {});

// What readRDS() reads.
std::string stored(const std::string& value);

}  // namespace cudalayer::r_values
