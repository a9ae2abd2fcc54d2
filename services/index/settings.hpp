#pragma once

#include "layers/base/sourced.hpp"
#include "layers/base/text.hpp"

namespace cudalayer {

struct IndexSettings {
    std::string url;                   // empty where nothing names one
    std::string source;                // where it was found, for messages
    std::vector<Sourced> authorities;  // PEM files
};

// The index that the user's pip or uv would ask, unless `named` is given. docs/network.md has the order.
IndexSettings find_index_settings(const Sourced& named);

}  // namespace cudalayer
