#pragma once

#include "builder/model/spec/toml.hpp"
#include "layers/os/file.hpp"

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

// Any place that uv is told to look for packages in.
struct UvIndex {
    std::string url;           // or a path
    bool is_default = false;   // it takes the place of PyPI
    bool is_explicit = false;  // it serves only what a source sends there
};

// A folder's uv.toml, or else the [tool.uv] of its pyproject.toml.
Table uv_settings_in(const fs::path& folder);
std::vector<UvIndex> indexes_in(const Table& settings);
// Those of uv's variables and of the user's own uv.toml.
std::vector<UvIndex> indexes_of_this_user();

// True for PyPI, the names of whose packages are no secret.
bool is_public_index(const std::string& url);

}  // namespace cudalayer
