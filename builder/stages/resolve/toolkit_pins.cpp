#include "builder/stages/resolve/toolkit_pins.hpp"

#include "layers/python/requirement.hpp"
#include "layers/util/date.hpp"

namespace cudalayer {
namespace {

Toolkit hand_set_part(const ResolveInputs& inputs, const Version& version) {
    const auto& catalogue = inputs.catalogue;
    const auto now = utc_text(std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()));
    Toolkit toolkit{.created = now.substr(0, now.rfind('-')) + "-01T00:00:00Z"};
    if (contains(catalogue.series(), Version::parse(version.series()))) {
        const auto& known = catalogue.toolkit(version.series());
        toolkit = {known.release, known.created, known.versions};
    } else if (const auto siblings = catalogue.generation(version.part(0)); !siblings.empty()) {
        const auto later = std::find_if(siblings.begin(), siblings.end(),
                                        [&](const Toolkit* each) { return each->release > version; });
        toolkit.versions = (later != siblings.end() ? *later : siblings.back())->versions;
    }
    if (version.release.size() > 2) toolkit.release = version;
    return toolkit;
}

// A range stands for its lowest version, which is the one that the toolkit came out with.
std::optional<Link> lowest(WheelFinder& index, WheelQuery query) {
    std::optional<Link> found;
    while (auto link = index.best(query)) {
        query.rejected.push_back(link->name.version);
        found = std::move(link);
    }
    return found;
}

// The meta-package's extras are named after components, and one with several packages lists what its own needs.
void add_needs(const Catalogue& catalogue, const Requirement& requirement, const std::string& needed,
               Toolkit& toolkit) {
    const PythonTarget linux_amd64;
    for (const auto& component : catalogue.components()) {
        auto extras = component.aliases;
        extras.push_back(component.name);
        const auto lists_it = [&](const std::string& extra) {
            return marker_holds(requirement.marker, linux_amd64, extra);
        };
        if (component.name == needed || contains(component.needs, needed) || contains(component.opens, needed) ||
            lists_it("") || std::none_of(extras.begin(), extras.end(), lists_it)) {
            continue;
        }
        if (auto& needs = toolkit.needs[component.name]; !contains(needs, needed)) needs.push_back(needed);
    }
}

}  // namespace

Toolkit resolve_toolkit(const ResolveInputs& inputs, const std::string& typed,
                        const std::map<std::string, std::string>& versions) {
    const auto& catalogue = inputs.catalogue;
    auto& index = inputs.wheels;
    const auto version = Version::parse(typed);
    if (version.release.size() < 2)
        throw Error("'{}' is not a toolkit's version", typed).hint("write it like 13.0 or 13.0.2").usage();
    auto toolkit = hand_set_part(inputs, version);
    for (const auto& [name, own] : versions) {
        if (own.empty()) throw Error("'{}' has no version", name).hint("write it like cudnn@9.8.0.87").usage();
        toolkit.versions[catalogue.component(name).name] = own;
    }

    const auto wanted = toolkit.release.release.empty() ? version.series() + ".*" : toolkit.release.str();
    const WheelQuery meta_query{meta_package, {}, {Specifier::parse("==" + wanted)}};
    const auto meta = index.best(meta_query);
    if (!meta) throw index.missing(meta_query);
    toolkit.release = meta->name.version;

    std::vector<Requirement> requirements;
    for (const auto& line : metadata_field(index.metadata(*meta), "Requires-Dist"))
        requirements.push_back(Requirement::parse(line));
    std::map<std::string, std::vector<Specifier>> specifiers;
    for (const auto& requirement : requirements) {
        const auto project = catalogue.project(requirement.name);
        if (!project) continue;
        specifiers[project->component->name].push_back(requirement.specifier);
        add_needs(catalogue, requirement, project->component->name, toolkit);
    }
    for (const auto& [name, own] : toolkit.versions) specifiers[name] = {Specifier::parse("==" + own)};

    // Markers are not trusted to say which platforms have a wheel: the index's files are.
    for (const auto& [name, allowed] : specifiers) {
        WheelQuery query{catalogue.component(name).project_in(toolkit.generation()), {}, allowed};
        for (const auto* platform : {"windows/amd64", "linux/arm64", "linux/amd64"}) {
            query.target.platform = Platform::parse(platform);
            if (const auto link = lowest(index, query)) toolkit.pins[name][query.target.platform] = index.pin(*link);
        }
        if (toolkit.pins.contains(name)) continue;
        // The meta-package may name a wheel that is not out yet.
        if (catalogue.component(name).is_default || toolkit.versions.contains(name)) throw index.missing(query);
        inputs.reporter.warning(fmt::format("{} is left out: {}", name, index.missing(query).what()));
    }
    return toolkit;
}

}  // namespace cudalayer
