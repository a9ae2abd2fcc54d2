#pragma once

#include "layers/util/sourced.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

struct IndexSettings {
    Sourced main;  // empty where nothing names one
    std::vector<Sourced> extra;
    std::vector<Sourced> authorities;  // PEM files
};

// The indexes that the user's pip or uv would ask, where `named` gives none. docs/network.md has the order.
IndexSettings find_index_settings(const IndexSettings& named);

}  // namespace cudalayer
