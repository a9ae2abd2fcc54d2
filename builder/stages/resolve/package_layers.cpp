#include "builder/stages/resolve/package_layers.hpp"

#include <ranges>

namespace cudalayer {
namespace {

std::string project_of(const Pin& wheel) { return WheelName::parse(wheel.file).project; }

std::size_t bucket_of(const Pin& wheel) {
    return parse_number(Digest::of(project_of(wheel)).hex().substr(0, 2), 16).value() % bucket_count;
}

// By their numbers.
std::vector<PlannedLayer> layers_of_groups(Role role, const std::map<std::size_t, LayerPlan>& groups) {
    std::vector<PlannedLayer> layers;
    layers.reserve(groups.size());
    for (const auto& [number, plan] : groups) layers.push_back({.role = role, .content = plan, .group = number});
    return layers;
}

}  // namespace

std::vector<PlannedLayer> group_packages(std::vector<Pin> wheels, const VenvInstall& scheme,
                                         const Compression& compression, std::size_t room, const Twins& twins) {
    std::sort(wheels.begin(), wheels.end(),
              [](const Pin& a, const Pin& b) { return std::tie(b.size, a.file) < std::tie(a.size, b.file); });
    Strings projects;
    for (const auto& wheel : wheels) projects.push_back(project_of(wheel));

    std::vector<PlannedLayer> layers;
    std::vector<Pin> small;
    for (const auto& wheel : wheels) {
        if ((wheel.size >= large_wheel && layers.size() < room) || twins.is_outranked(project_of(wheel), projects)) {
            layers.push_back({Role::Packages, LayerPlan{.parts = {{wheel, scheme}}, .compression = compression}});
        } else {
            small.push_back(wheel);
        }
    }

    // The last by name wins a path, and so is written first.
    std::sort(small.begin(), small.end(), [](const Pin& a, const Pin& b) { return lower(a.file) > lower(b.file); });
    std::map<std::size_t, LayerPlan> buckets;
    for (const auto& wheel : small) {
        auto& bucket = buckets[bucket_of(wheel) + 1];
        bucket.parts.push_back({wheel, scheme});
        bucket.compression = compression;
    }
    for (auto& layer : layers_of_groups(Role::Packages, buckets)) layers.push_back(std::move(layer));
    return layers;
}

std::vector<PlannedLayer> group_bytecode(const PlatformPlan& plan, const std::string& interpreter) {
    std::map<std::size_t, LayerPlan> groups;
    auto packages = plan.layers_of(Role::Packages);
    for (const auto& layer : std::views::reverse(packages)) {
        for (const auto& part : layer.wheels()->parts) {
            const std::size_t of_large = &layer == &packages.front() ? 1 : last_large_bytecode_group;
            const auto of_small = last_large_bytecode_group + 1 + bucket_of(part.wheel) * 2 / bucket_count;
            auto& group = groups[layer.group == 0 ? of_large : of_small];
            group.parts.push_back({part.wheel, Bytecode{std::get<VenvInstall>(part.scheme), interpreter}});
            group.compression = layer.wheels()->compression.for_small_files();
        }
    }
    return layers_of_groups(Role::Bytecode, groups);
}

}  // namespace cudalayer
