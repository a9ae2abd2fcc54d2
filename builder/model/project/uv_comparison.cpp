// Like uv, this goes by what requirements mean, so that no respelling of a marker or a range makes a lock stale.
#include "builder/model/project/uv_requirements.hpp"
#include "layers/python/telling_machines.hpp"

namespace cudalayer {
namespace {

// What some requirements on one package ask for together.
struct Demand {
    std::set<std::string> sources;
    std::set<std::string> extras;
    std::set<std::size_t> ruled_out;  // by their numbers among the telling versions

    bool operator==(const Demand&) const = default;
};

// Machines go by their numbers. uv merges the requirements that hold on a machine, but those of extras only where their
// markers mean the same.
struct Meaning {
    std::map<std::size_t, Demand> on_machine;
    std::map<std::set<std::size_t>, Demand> of_extras;

    bool operator==(const Meaning&) const = default;
};

bool names_an_extra(const UvRequirement& each) {
    return std::any_of(each.all_of.begin(), each.all_of.end(),
                       [](const auto& marker) { return contains(marker, "extra"); });
}

// Of the requirements on one package.
class Comparison {
public:
    Comparison(const UvRequirements& declared, const UvRequirements& recorded, const VersionRange& pythons) {
        Strings markers;
        for (const auto* side : {&declared, &recorded}) {
            for (const auto& each : *side) {
                markers.insert(markers.end(), each.all_of.begin(), each.all_of.end());
                markers.insert(markers.end(), each.none_of.begin(), each.none_of.end());
                const auto telling = each.requirement.specifier.telling_versions();
                versions_.insert(versions_.end(), telling.begin(), telling.end());
                knows_sources_ = knows_sources_ && each.source;
            }
        }
        machines_ = telling_machines(markers, pythons);
    }

    Meaning meaning_of(const UvRequirements& side) const {
        Meaning meaning;
        for (const auto& each : side) {
            std::set<std::size_t> machines;
            for (std::size_t i = 0; i < machines_.size(); ++i) {
                if (each.holds_on(machines_[i])) machines.insert(i);
            }
            if (names_an_extra(each) && !machines.empty()) {
                add(each, meaning.of_extras[machines]);
            } else {
                for (const auto machine : machines) add(each, meaning.on_machine[machine]);
            }
        }
        return meaning;
    }

private:
    void add(const UvRequirement& each, Demand& demand) const {
        demand.sources.insert(knows_sources_ ? each.source.value_or("") : "");
        demand.extras.insert(each.requirement.extras.begin(), each.requirement.extras.end());
        for (std::size_t i = 0; i < versions_.size(); ++i) {
            if (!each.requirement.specifier.allows(versions_[i])) demand.ruled_out.insert(i);
        }
    }

    std::vector<MarkerValues> machines_;
    std::vector<Version> versions_;
    bool knows_sources_ = true;
};

bool mean_the_same(const UvRequirements& declared, const UvRequirements& recorded, const VersionRange& pythons) {
    if (declared.empty() || recorded.empty()) return false;
    const Comparison comparison(declared, recorded, pythons);
    return comparison.meaning_of(declared) == comparison.meaning_of(recorded);
}

}  // namespace

std::set<std::string> names_that_differ(const UvRequirements& declared, const UvRequirements& recorded,
                                        const VersionRange& pythons) {
    std::map<std::string, std::pair<UvRequirements, UvRequirements>> by_name;
    for (const auto& each : declared) by_name[each.requirement.name].first.push_back(each);
    for (const auto& each : recorded) by_name[each.requirement.name].second.push_back(each);
    std::set<std::string> names;
    for (const auto& entry : by_name) {
        const auto agree = [&] { return mean_the_same(entry.second.first, entry.second.second, pythons); };
        if (!with_context(entry.first, agree)) names.insert(entry.first);
    }
    return names;
}

}  // namespace cudalayer
