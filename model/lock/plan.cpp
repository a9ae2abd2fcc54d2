#include "model/lock/plan.hpp"

namespace cudalayer {
namespace {

WheelFacts facts_of(const ImagePlan& image, const Part& part) {
    if (part.is_driver_stub()) return {};
    if (const auto* facts = image.known.facts(part.wheel)) return *facts;
    throw Error("{} has not been read", part.wheel.file);
}

}  // namespace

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

void fit_base(PlatformPlan& plan, const ImageName& base) {
    if (!plan.base.facts) return;
    auto& facts = *plan.base.facts;
    std::uint64_t glibc = 0;
    for (const auto& layer : plan.layers) {
        for (const auto& part : layer.plan.parts)
            glibc = std::max(glibc, WheelName::parse(part.wheel.file).glibc_level(plan.platform).value_or(0));
    }
    facts.mend_libraries(plan.system_libraries, plan.platform);
    with_context("the base " + base.str(), [&] { check_base(facts, plan.platform, glibc, plan.system_libraries); });
}

Contents contents_of(const ImagePlan& image, const PlatformPlan& plan) {
    Contents contents{.cuda = plan.cuda, .platform = plan.platform, .with = image.with};
    for (const auto& layer : plan.layers)
        contents.components.push_back(
            Contents::Component::of(layer.component, layer.part(), facts_of(image, layer.part())));
    if (plan.base.facts) contents.system = plan.base.facts->packages;
    return contents;
}

std::vector<KnownPart> known_parts(const ImagePlan& image, const PlatformPlan& plan) {
    std::vector<KnownPart> parts;
    for (const auto& layer : plan.layers) {
        for (const auto& part : layer.plan.parts) parts.push_back({part, facts_of(image, part)});
    }
    return parts;
}

}  // namespace cudalayer
