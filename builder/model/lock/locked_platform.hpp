#pragma once

#include "builder/model/lock/plan.hpp"
#include "layers/util/json_fwd.hpp"

namespace cudalayer {

// One platform of a lock: its base and its layers.
Json write_platform(const PlatformPlan& plan, const Findings& known);
// The records and the wheels' facts go into `image`, whose request must be read already.
PlatformPlan read_platform(const Json& json, const Platform& platform, ImagePlan& image);

// The number at `key`, which must be that of a format that this release knows.
int version_in(const Json& json, const char* key, int newest);

}  // namespace cudalayer
