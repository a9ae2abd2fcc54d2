#pragma once

#include "builder/services/registry/upload.hpp"

namespace cudalayer {

// Attaches `artifact` to a manifest as an OCI referrer, which leaves that manifest's digest as it is.
void attach_referrer(Repository& repository, const Descriptor& subject, const Document& artifact);

}  // namespace cudalayer
