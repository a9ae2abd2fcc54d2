#include "builder/model/lock/layer_order.hpp"

namespace cudalayer {
namespace {

enum class Rank { Base, BaseChanges, Component, LargeWheel, LargeBytecode, SmallWheels, SmallBytecode, Config, Files };

Rank rank_of(const PlannedLayer& layer) {
    switch (layer.role) {
        case Role::Base:
            return Rank::Base;
        case Role::BaseChanges:
            return Rank::BaseChanges;
        case Role::Component:
            return Rank::Component;
        case Role::Packages:
            return layer.group == 0 ? Rank::LargeWheel : Rank::SmallWheels;
        case Role::Bytecode:
            return layer.group <= last_large_bytecode_group ? Rank::LargeBytecode : Rank::SmallBytecode;
        case Role::Config:
            return Rank::Config;
        case Role::Copy:
        case Role::Project:
            break;
    }
    return Rank::Files;
}

Strings projects_in(const PlannedLayer& layer) {
    Strings projects;
    if (layer.role != Role::Packages) return projects;
    for (const auto& part : layer.wheels()->parts) projects.push_back(WheelName::parse(part.wheel.file).project);
    return projects;
}

void put_cpu_builds_first(std::vector<PlannedLayer>& layers, const Twins& twins) {
    for (auto layer = layers.begin(); layer != layers.end(); ++layer) {
        for (const auto& project : projects_in(*layer)) {
            if (!twins.has_gpu_build(project)) continue;
            const auto gpu_build = std::find_if(layers.begin(), layer, [&](const PlannedLayer& earlier) {
                return twins.is_outranked(project, projects_in(earlier));
            });
            if (gpu_build == layer) continue;
            std::rotate(gpu_build, layer, layer + 1);
            break;
        }
    }
}

// Data is large where unpacking it again would cost more than unpacking the small wheels again.
std::uint64_t size_of_large_data(const PlatformPlan& plan) {
    if (plan.layers_of(Role::Packages).empty()) return UINT64_MAX;
    std::uint64_t size = 0;
    for (const auto& part : plan.packages()) size += part.wheel.size;
    return std::min(size, large_wheel);
}

}  // namespace

void order_layers(PlatformPlan& plan, const Twins& twins) {
    std::stable_sort(plan.layers.begin(), plan.layers.end(),
                     [](const PlannedLayer& a, const PlannedLayer& b) { return rank_of(a) < rank_of(b); });
    put_cpu_builds_first(plan.layers, twins);
}

void add_file_layers(PlatformPlan& plan, std::vector<FileLayers> files) {
    const auto large = size_of_large_data(plan);
    const auto first_on_top = std::stable_partition(
        files.begin(), files.end(), [&](const FileLayers& each) { return !each.stays_on_top && each.size >= large; });
    std::stable_sort(files.begin(), first_on_top, [](const auto& a, const auto& b) { return a.size > b.size; });

    for (auto each = files.begin(); each != files.end(); ++each) {
        const auto is_smaller = [&](const PlannedLayer& layer) {
            const auto rank = rank_of(layer);
            if (rank == Rank::LargeWheel) return layer.part().wheel.size < each->size;
            return rank > Rank::LargeWheel && rank != Rank::Files;
        };
        auto& layers = plan.layers;
        const auto position =
            each < first_on_top ? std::find_if(layers.begin(), layers.end(), is_smaller) : layers.end();
        layers.insert(position, each->layers.begin(), each->layers.end());
    }
}

}  // namespace cudalayer
