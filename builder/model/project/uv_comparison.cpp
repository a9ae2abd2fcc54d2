// Like uv, this goes by what requirements mean, so that no respelling of a marker or a range makes a lock stale.
#include "builder/model/project/uv_requirements.hpp"
#include "layers/python/telling_machines.hpp"

namespace cudalayer {
namespace {

// What the requirements on one package ask for on one machine.
struct Demand {
    std::set<std::string> sources;
    std::set<std::string> extras;
    std::vector<bool> allowed;  // for each of the telling versions

    bool operator==(const Demand&) const = default;
};

class Comparison {
public:
    void add(const UvRequirement& each, UvRequirements& side) {
        side.push_back(each);
        markers_.insert(markers_.end(), each.all_of.begin(), each.all_of.end());
        markers_.insert(markers_.end(), each.none_of.begin(), each.none_of.end());
        const auto telling = each.requirement.specifier.telling_versions();
        versions_.insert(versions_.end(), telling.begin(), telling.end());
        knows_sources_ = knows_sources_ && each.source;
    }

    bool agrees(const VersionRange& pythons) const {
        if (declared.empty() || recorded.empty()) return false;
        const auto machines = telling_machines(markers_, pythons);
        return std::all_of(machines.begin(), machines.end(), [&](const MarkerValues& machine) {
            return demand_of(declared, machine) == demand_of(recorded, machine);
        });
    }

    UvRequirements declared;
    UvRequirements recorded;

private:
    Demand demand_of(const UvRequirements& side, const MarkerValues& machine) const {
        Demand demand{.allowed = std::vector(versions_.size(), true)};
        for (const auto& each : side) {
            if (!each.holds_on(machine)) continue;
            demand.sources.insert(knows_sources_ ? each.source.value_or("") : "");
            demand.extras.insert(each.requirement.extras.begin(), each.requirement.extras.end());
            for (std::size_t i = 0; i < versions_.size(); ++i)
                demand.allowed[i] = demand.allowed[i] && each.requirement.specifier.allows(versions_[i]);
        }
        return demand;
    }

    Strings markers_;
    std::vector<Version> versions_;
    bool knows_sources_ = true;
};

}  // namespace

std::set<std::string> names_that_differ(const UvRequirements& declared, const UvRequirements& recorded,
                                        const VersionRange& pythons) {
    std::map<std::string, Comparison> by_name;
    for (const auto& each : declared) {
        auto& comparison = by_name[each.requirement.name];
        comparison.add(each, comparison.declared);
    }
    for (const auto& each : recorded) {
        auto& comparison = by_name[each.requirement.name];
        comparison.add(each, comparison.recorded);
    }
    std::set<std::string> names;
    for (const auto& [name, comparison] : by_name) {
        if (!with_context(name, [&, &comparison = comparison] { return comparison.agrees(pythons); }))
            names.insert(name);
    }
    return names;
}

}  // namespace cudalayer
