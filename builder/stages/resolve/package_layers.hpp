#pragma once

#include "builder/model/lock/layer_order.hpp"

namespace cudalayer {

// Docker's classic store takes 125 layers, and a child image needs some.
constexpr std::size_t max_layers = 100;
constexpr std::size_t bucket_count = 16;
constexpr std::size_t max_bytecode_layers = 4;

// A layer for each large wheel, the largest first, and then buckets that go by a hash of a project's name, so that one
// change moves one layer. Only `room` wheels get a layer of their own, and so does a CPU build beside its GPU twin.
std::vector<PlannedLayer> group_packages(std::vector<Pin> wheels, const VenvInstall& scheme,
                                         const Compression& compression, std::size_t room, const Twins& twins);

// The bytecode of a plan's packages: of the first wheel, of the other large ones, and of each half of the buckets.
std::vector<PlannedLayer> group_bytecode(const PlatformPlan& plan, const std::string& interpreter);

}  // namespace cudalayer
