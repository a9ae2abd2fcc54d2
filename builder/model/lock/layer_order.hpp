#pragma once

#include "builder/model/lock/plan.hpp"
#include "builder/model/spec/twins.hpp"

namespace cudalayer {

// An engine reuses an unpacked layer only when all below it match. So what seldom changes, or costs most to unpack
// again, goes first. docs/applications.md lists the order.

// A wheel of this size gets a layer of its own.
constexpr std::uint64_t large_wheel = 10'000'000;
// The groups of bytecode up to this number are those of the large wheels.
constexpr std::size_t last_large_bytecode_group = 2;

// Orders the layers that a lock can hold. Those of one kind keep their order, except that a CPU build goes below its
// GPU twin.
void order_layers(PlatformPlan& plan, const Twins& twins);

// The layers of one --copy, or of one kind of a project's files.
struct FileLayers {
    std::vector<PlannedLayer> layers;
    std::uint64_t size = 0;
    bool stays_on_top = false;  // it is code, or outranks a file of a wheel or of the config layer
};
// Large data goes among the large wheels, by its size, and the rest on top. No two of these may share a file.
void add_file_layers(PlatformPlan& plan, std::vector<FileLayers> files);

}  // namespace cudalayer
