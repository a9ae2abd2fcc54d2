#pragma once

#include "builder/resolve/services.hpp"
#include "builder/spec/lock.hpp"

namespace cudalayer {

// Layers that were packed before, by specs/records or the cache. A record's name holds a hash of all that decides its
// bytes, so it never goes stale.

std::optional<PackedLayer> known_layer(const Services& services, const LockedLayer& layer, Compression compression);
void remember_layer(Services& services, const LockedLayer& layer, Compression compression, const PackedLayer& packed);

// Fills in the record and the facts of a minimal base, where they are known.
void recall_minimal(const Services& services, LockedBase& base);
void remember_minimal(Services& services, const LockedBase& base);

}  // namespace cudalayer
