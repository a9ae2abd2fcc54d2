#include "builder/stages/resolve/package_layers.hpp"

#include <ranges>

namespace cudalayer {
namespace {

constexpr std::uint64_t large_wheel = 10'000'000;
constexpr std::string_view single_prefix = "package ";

std::size_t bucket_of(const Pin& wheel) {
    return parse_number(Digest::of(WheelName::parse(wheel.file).project).hex().substr(0, 2), 16).value() % bucket_count;
}

void drop_empty(std::vector<PackageLayer>& layers) {
    std::erase_if(layers, [](const PackageLayer& layer) { return layer.plan.parts.empty(); });
}

}  // namespace

std::vector<PackageLayer> group_packages(std::vector<Pin> wheels, const VenvInstall& scheme,
                                         const Compression& compression, std::size_t room) {
    std::sort(wheels.begin(), wheels.end(),
              [](const Pin& a, const Pin& b) { return std::tie(b.size, a.file) < std::tie(a.size, b.file); });
    std::vector<PackageLayer> layers;
    auto wheel = wheels.begin();
    for (; wheel != wheels.end() && wheel->size >= large_wheel && layers.size() < room; ++wheel) {
        const auto name = WheelName::parse(wheel->file);
        layers.push_back({fmt::format("{}{} {}", single_prefix, name.project, name.version.str()),
                          {.parts = {{*wheel, scheme}}, .compression = compression}});
    }

    const auto first_bucket = layers.size();
    for (std::size_t i = 0; i < bucket_count; ++i)
        layers.push_back({fmt::format("packages, group {}", i + 1), {.compression = compression}});
    // The last by name wins a path, and so is written first.
    std::sort(wheel, wheels.end(), [](const Pin& a, const Pin& b) { return lower(a.file) > lower(b.file); });
    for (; wheel != wheels.end(); ++wheel)
        layers[first_bucket + bucket_of(*wheel)].plan.parts.push_back({*wheel, scheme});
    drop_empty(layers);
    return layers;
}

std::vector<PackageLayer> group_bytecode(const std::vector<PackageLayer>& layers, const std::string& interpreter,
                                         const Tree& folders) {
    std::vector<PackageLayer> groups(max_bytecode_layers);
    for (const auto& layer : std::views::reverse(layers)) {
        for (const auto& part : layer.plan.parts) {
            const std::size_t of_large = &layer == &layers.front() ? 0 : 1;
            const auto number =
                layer.name.starts_with(single_prefix) ? of_large : 2 + bucket_of(part.wheel) * 2 / bucket_count;
            auto& group = groups[number];
            group.name = fmt::format("bytecode, group {}", number + 1);
            group.plan.parts.push_back({part.wheel, Bytecode{std::get<VenvInstall>(part.scheme), interpreter}});
            group.plan.generated = folders;
            group.plan.compression = layer.plan.compression.for_small_files();
        }
    }
    drop_empty(groups);
    return groups;
}

}  // namespace cudalayer
