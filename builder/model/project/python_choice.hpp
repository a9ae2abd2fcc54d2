#pragma once

#include "layers/os/file.hpp"
#include "layers/python/version_range.hpp"

// Which Python an application gets where the user names none.
namespace cudalayer {

// What the nearest .python-version asks for, from `folder` up to `top`. Nothing where none names a version.
std::optional<VersionRange> pinned_pythons(const fs::path& folder, const fs::path& top);

// The version in the tag of Docker's image of Python: "3.12", or "3.12.4" where no later patch level is allowed.
std::string python_to_use(const VersionRange& allowed);

}  // namespace cudalayer
