#include "builder/model/lock/plan.hpp"

#include "layers/util/overloaded.hpp"

namespace cudalayer {
namespace {

WheelFacts facts_of(const ImagePlan& image, const Part& part) {
    if (part.is_driver_stub()) return {};
    if (const auto* facts = image.known.facts(part.wheel)) return *facts;
    throw Error("{} has not been read", part.wheel.file);
}

}  // namespace

std::string PlannedLayer::label() const {
    switch (role) {
        case Role::Base:
            return std::holds_alternative<MinimalPlan>(content) ? "minimal base" : "base";
        case Role::Component:
            return name + " " + version();
        case Role::Packages:
            if (group > 0) return fmt::format("packages, group {}", group);
            return fmt::format("package {} {}", WheelName::parse(part().wheel.file).project, version());
        case Role::Bytecode:
            return fmt::format("bytecode, group {}", group);
        case Role::Config:
            return "config layer";
        case Role::BaseChanges:
        case Role::Copy:
        case Role::Project:
            break;
    }
    return name;
}

std::optional<Digest> PlannedLayer::key() const {
    using Key = std::optional<Digest>;
    return std::visit(
        Overloaded{[](const MinimalPlan& plan) { return Key(plan.key()); },
                   [](const LayerPlan& plan) { return Key(plan.key()); }, [](const BaseImage&) { return Key(); },
                   [](const FileLayer&) { return Key(); }, [](const ConfigLayer&) { return Key(); }},
        content);
}

std::vector<Part> PlatformPlan::packages() const {
    std::vector<Part> parts;
    for (const auto& layer : layers_of(Role::Packages))
        parts.insert(parts.end(), layer.wheels()->parts.rbegin(), layer.wheels()->parts.rend());
    return parts;
}

std::vector<Part> PlatformPlan::venv_parts(const Request& request) const {
    auto parts = packages();
    for (const auto& layer : components()) {
        if (request.is_application() && layer.is_linked) parts.push_back(layer.part());
    }
    return parts;
}

std::optional<Digest> PlatformPlan::base_id() const {
    if (const auto* image = base_image()) return image->manifest;
    return minimal_base() != nullptr ? layers[0].key() : std::nullopt;
}

std::optional<LayerRecord> Findings::record(const Digest& key) const {
    return records.contains(key) ? std::optional(records.at(key)) : std::nullopt;
}

const WheelFacts* Findings::facts(const Pin& wheel) const {
    const auto found = wheels.find(wheel.sha256);
    return found != wheels.end() ? &found->second : nullptr;
}

void Findings::learn(const Digest& wheel, const WheelFacts& facts) {
    wheels.emplace(wheel, facts).first->second.add(facts);
}

void ImagePlan::add_to_tag(const std::string& text) {
    const auto hash = Digest::of(default_tag + text).hex().substr(0, 8);
    default_tag = request.is_application() ? hash : default_tag.substr(0, longest_tag_stem) + "-" + hash;
}

Contents planned_contents(const ImagePlan& image, const PlatformPlan& plan) {
    Contents contents{.cuda = plan.cuda, .platform = plan.platform, .with = image.with};
    for (const auto& layer : plan.components())
        contents.components.push_back(Contents::Entry::of(layer.name, layer.part(), {}));
    for (const auto& part : plan.packages()) contents.packages.push_back(part.wheel);
    if (plan.base_facts) contents.system = plan.base_facts->packages;
    return contents;
}

Contents contents_of(const ImagePlan& image, const PlatformPlan& plan) {
    auto contents = planned_contents(image, plan);
    contents.components.clear();
    for (const auto& layer : plan.components())
        contents.components.push_back(Contents::Entry::of(layer.name, layer.part(), facts_of(image, layer.part())));
    return contents;
}

std::vector<KnownPart> known_parts(const ImagePlan& image, const PlatformPlan& plan) {
    std::vector<KnownPart> parts;
    for (const auto& layer : plan.components()) parts.push_back({layer.part(), facts_of(image, layer.part())});
    return parts;
}

}  // namespace cudalayer
