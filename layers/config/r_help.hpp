#pragma once

#include "layers/util/node.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

// The help page of the R package, as `R CMD INSTALL` would have stored it, relative to the package's folder.
Tree r_help_files(const std::string& package, const Strings& functions);

}  // namespace cudalayer
