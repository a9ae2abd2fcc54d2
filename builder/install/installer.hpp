#pragma once

#include "builder/resolve/services.hpp"
#include "builder/spec/lock.hpp"

namespace cudalayer {

struct Installed {
    LockedImage image;
    std::set<std::string> unchanged;  // components
};

// Lays out in `prefix` what an image has under /usr/local/cuda, all or nothing. What is there already stays, unless
// `exact` is set. A file that cudalayer did not write, or that was changed since, is never replaced or removed.
Installed install(Services& services, const Request& request, const fs::path& prefix, bool exact);

// What a folder holds; an error where cudalayer did not make it.
Contents read_contents(const fs::path& prefix);

}  // namespace cudalayer
