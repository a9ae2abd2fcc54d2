#pragma once

#include "layers/config/contents.hpp"
#include "layers/os/file.hpp"

namespace cudalayer {

// The folder of a kind: lib, include, bin or root. Every component shares them.
fs::path folder_of(const Contents& contents, const fs::path& prefix, const std::string& kind);

// The variables that make programs find an installed folder, for sh, fish, powershell, cmd, renviron or json.
std::string environment_script(const Contents& contents, const fs::path& prefix, const std::string& shell,
                               Reporter& reporter);

}  // namespace cudalayer
