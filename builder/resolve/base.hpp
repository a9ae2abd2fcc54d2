#pragma once

#include "builder/resolve/services.hpp"
#include "builder/spec/lock.hpp"

namespace cudalayer {

// Pins a base. Another image's layers are read for its facts only with `scan`, and then once per digest.
LockedBase resolve_base(Services& services, const ImageName& name, const Platform& platform, bool scan);

// Refuses a base on which these layers would not load. A base whose facts are not known yet passes.
void check_base_suits(const Catalogue& catalogue, const ImageName& name, LockedPlatform& locked);

}  // namespace cudalayer
