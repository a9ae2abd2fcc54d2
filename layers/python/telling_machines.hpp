#pragma once

#include "layers/python/marker.hpp"
#include "layers/python/version_range.hpp"

namespace cudalayer {

// Made-up machines, each with one of the allowed Pythons and at most one extra, among which every test in these markers
// comes out both ways. So markers that agree on all of them mean the same, however they are spelled.
std::vector<MarkerValues> telling_machines(const Strings& markers, const VersionRange& pythons);

}  // namespace cudalayer
