#pragma once

#include "layers/os/file.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

// An index that uv or Poetry knows by a name, from which the variables with its login take theirs.
struct NamedIndex {
    std::string url;
    std::string variable_prefix;  // such as UV_INDEX_IN_HOUSE

    // From NAME=URL, as uv's variables allow. Nothing for a plain URL.
    static std::optional<NamedIndex> from_setting(std::string_view text);
    std::string user_variable() const { return variable_prefix + "_USERNAME"; }
    std::string password_variable() const { return variable_prefix + "_PASSWORD"; }
    // "set A and B", for a hint.
    std::string advice() const { return "set " + user_variable() + " and " + password_variable(); }
};

// Those of the project in a folder, and of uv's variables and of the user's own uv.toml.
std::vector<NamedIndex> named_indexes(const fs::path& folder);

}  // namespace cudalayer
