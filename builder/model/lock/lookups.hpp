#pragma once

#include <map>

#include "layers/util/pin.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

// What resolving had to learn from wheels themselves, since their Python lock does not say. A lock keeps it, so
// that a fresh runner downloads no wheel to learn it again.
struct Lookups {
    // The files that it gives no hash for, each by a hash of where it has them.
    std::map<Digest, Pin> unhashed;
    // What a wheel of a requirements file needs, by a hash of the wheel's hash, its extra, the platform and the Python.
    std::map<Digest, Strings> needs;

    void add(const Lookups& other);
    // As keys of an object, which gets none for what is empty.
    void write_to(Json& json) const;
    static Lookups read_from(const Json& json);
};

}  // namespace cudalayer
