#pragma once

#include "layers/base/text.hpp"

namespace cudalayer {

struct IndexSettings {
    std::string url;      // empty where nothing names one
    std::string source;   // where it was found, for messages
    Strings authorities;  // PEM files
};

// The index that the user's pip or uv would ask, unless `named` is given. docs/network.md has the order.
IndexSettings find_index_settings(const std::string& named);

}  // namespace cudalayer
