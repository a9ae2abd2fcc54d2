#pragma once

#include <nlohmann/json_fwd.hpp>

namespace cudalayer {

// Keys are kept sorted, so equal values always print as equal bytes.
using Json = nlohmann::json;

}  // namespace cudalayer
