#pragma once

#include <map>

#include "layers/compress/member_decoder.hpp"
#include "layers/util/json_fwd.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

// The seams of a wheel's large members, by member name.
using Seams = std::map<std::string, Seam>;

// What an image needs to know of a wheel without having it. No layer's bytes depend on these facts and nothing is held
// against them, so a later release may find more or better ones.
struct WheelFacts {
    Strings libraries;     // the shared libraries that it has for the toolkit's lib64, sorted
    Strings members;       // sorted; empty where they are not known
    Strings requirements;  // its Requires-Dist
    std::string licence;   // an SPDX expression, guessed from the licence's text
    Seams seams;           // of the members that were spliced so far

    // All but the seams, which only packing shows.
    static WheelFacts of(const Zip& wheel);
    // Takes from `other` what these facts lack.
    void add(const WheelFacts& other);
};
void to_json(Json& json, const WheelFacts& facts);
void from_json(const Json& json, WheelFacts& facts);

}  // namespace cudalayer
