#include "builder/stages/resolve/pinning.hpp"

#include <ranges>

namespace cudalayer {
namespace {

bool is_for(const Catalogue& catalogue, const Dependency& dependency, const Toolkit& toolkit) {
    const auto project = catalogue.project(dependency.requirement.name);
    return project && project->component->project_in(toolkit.generation()) == dependency.requirement.name;
}

std::string skip_hint(const Catalogue& catalogue, const Dependency* first, const Dependency& second) {
    std::set<std::string> options;
    for (const auto* dependency : {first, &second}) {
        if (dependency == nullptr) continue;
        const auto generation = catalogue.project(dependency->requirement.name).value().generation;
        if (!dependency->brought_by.empty()) {
            options.insert("--skip " + dependency->brought_by);
        } else if (dependency->from_file && generation != 0) {
            options.insert(fmt::format("--skip 'nvidia-*-cu{}'", generation));
        }
    }
    return options.empty() ? "" : fmt::format(", or leave one to the installer with {}", join(options, " or "));
}

// The first asker whose list of hashes lacks this file's.
const Dependency* asker_without_hash(const ComponentNeed& need, const Digest& sha256) {
    for (const auto& dependency : need.dependencies) {
        const auto same = [&](const Pin& file) { return file.sha256 == sha256; };
        if (!dependency.files.empty() && std::none_of(dependency.files.begin(), dependency.files.end(), same))
            return &dependency;
    }
    return nullptr;
}

// Our pins, and then the files that the askers' locks name.
std::vector<Pin> pins_at_hand(const Catalogue& catalogue, const Toolkit& toolkit, const Component& component,
                              const ComponentNeed& need, const PythonTarget& target) {
    auto toolkits = catalogue.generation(toolkit.generation());
    toolkits.push_back(&toolkit);
    std::vector<Pin> pins;
    for (const auto* each : std::views::reverse(toolkits)) {
        if (const auto* pin = each->pin(component.source(), target.platform)) pins.push_back(*pin);
    }
    std::vector<Pin> named;
    for (const auto& dependency : need.dependencies) {
        for (const auto& file : dependency.files) {
            const auto name = WheelName::try_parse(file.file);
            if (!name || !name->suits(target) || name->project != dependency.requirement.name) continue;
            for (const auto& ours : pins) {
                if (ours.file != file.file || ours.sha256 == file.sha256) continue;
                throw Error("{} has the wrong hash for {}: it lists {}, but the file has {}", dependency.asker,
                            file.file, file.sha256.str(), ours.sha256.str());
            }
            named.push_back(file);
        }
    }
    std::sort(named.begin(), named.end(),
              [&](const Pin& a, const Pin& b) { return is_preferred(a.file, b.file, target.platform); });
    pins.insert(pins.end(), named.begin(), named.end());
    return pins;
}

Pin pin_from_index(WheelFinder& index, const std::string& project, const ComponentNeed& need,
                   const PythonTarget& target) {
    WheelQuery query{project, target};
    for (const auto& dependency : need.dependencies) query.specifiers.push_back(dependency.requirement.specifier);
    const auto best = index.best(query);
    if (!best) throw index.missing(query);
    const bool is_unhashed = !best->sha256 && best->local.empty() && need.pin_unhashed;
    auto pin = is_unhashed ? need.pin_unhashed(*best) : index.pin(*best);
    const auto* asker = asker_without_hash(need, pin.sha256);
    if (asker == nullptr) return pin;
    std::optional<Link> listed;
    index.each_wheel(project, [&](const Link& link) {
        if (listed || !link.sha256 || asker_without_hash(need, *link.sha256) != nullptr) return;
        if (link.name.suits(target) && need.allows(link.name.version)) listed = link;
    });
    if (listed) return index.pin(*listed);
    throw Error("{} has the hash {}, which {} does not list", pin.file, pin.sha256.str(), asker->asker);
}

// What a cudalayer.lock has for the component, while the same is asked of it. Null where it has nothing that fits.
const Pin* followed_pin(const ResolveInputs& inputs, const Toolkit& toolkit, const Component& component,
                        const ComponentNeed& need, const PythonTarget& target) {
    const auto* followed = inputs.followed_for(target.platform);
    if (followed == nullptr || !followed->has_cuda() || followed->cuda != toolkit.release) return nullptr;
    // A version must not outlive the setting that asked for it, and a Python lock that names files has the last word.
    const auto& earlier = inputs.followed->request;
    const auto names_version = [](const auto& named) { return !named.second.empty(); };
    const auto names_files = [](const Dependency& each) { return !each.files.empty() && !each.files[0].file.empty(); };
    const bool had_asker =
        earlier.has_consumers() || earlier.is_application() || std::ranges::any_of(earlier.components, names_version);
    if (need.dependencies.empty() ? had_asker : std::ranges::any_of(need.dependencies, names_files)) return nullptr;
    for (const auto& layer : followed->components()) {
        const auto& pin = layer.part().wheel;
        if (layer.name == component.name && need.allows(version_of(pin)) &&
            asker_without_hash(need, pin.sha256) == nullptr)
            return &pin;
    }
    return nullptr;
}

// How much each match says about which toolkit is meant. A release that is named outweighs all the wheels, and the
// runtime nearly all the others. cuDNN and its like have releases of their own, and so say little.
constexpr int named_release_weight = 1000;
constexpr int runtime_weight = 100;
constexpr int toolkit_component_weight = 5;
constexpr int own_release_weight = 1;

int weight_of(const Catalogue& catalogue, const std::string& component) {
    if (component == "runtime") return runtime_weight;
    return catalogue.component(component).own_release ? own_release_weight : toolkit_component_weight;
}

// The sum of the weights of the needs that the toolkit's own pins meet.
int suitability(const Catalogue& catalogue, const Toolkit& toolkit, const ConsumerNeeds& needs,
                const Platform& platform) {
    int sum = needs.release && needs.release->series() == toolkit.name() ? named_release_weight : 0;
    for (const auto& [name, need] : needs.components) {
        const auto* pin = toolkit.pin(name, platform);
        if (pin != nullptr && need.allows(version_of(*pin))) sum += weight_of(catalogue, name);
    }
    return sum;
}

}  // namespace

bool ComponentNeed::allows(const Version& version) const {
    return std::all_of(dependencies.begin(), dependencies.end(),
                       [&](const Dependency& dependency) { return dependency.requirement.specifier.allows(version); });
}

std::string ComponentNeed::askers() const {
    Strings lines;
    for (const auto& dependency : dependencies) {
        if (!contains(lines, dependency.str())) lines.push_back(dependency.str());
    }
    return join(lines, "; ");
}

const Toolkit& choose_toolkit(const Catalogue& catalogue, const std::string& typed, const ConsumerNeeds& needs,
                              const Platform& platform) {
    std::vector<const Toolkit*> toolkits = {needs.toolkit};
    std::string decided;  // who narrowed the choice first
    if (needs.toolkit != nullptr) {
        decided = "JCuda asks for CUDA " + needs.toolkit->name();
    } else if (!typed.empty()) {
        toolkits = {&catalogue.toolkit(typed)};
        decided = "you ask for CUDA " + typed;
    } else {
        toolkits.clear();
        for (const auto& series : catalogue.series()) toolkits.push_back(&catalogue.toolkit(series.str()));
    }
    const Dependency* decider = nullptr;
    for (const auto& [name, need] : needs.components) {
        for (const auto& dependency : need.dependencies) {
            if (dependency.only_constrains) continue;
            std::erase_if(toolkits, [&](const Toolkit* toolkit) { return !is_for(catalogue, dependency, *toolkit); });
            if (toolkits.empty() && decided.empty()) {
                throw Error("{}, and no toolkit of that generation is known", dependency.str())
                    .hint("`cudalayer resolve X.Y --specs DIR` adds one")
                    .usage();
            }
            if (toolkits.empty()) {
                throw Error("two generations of CUDA cannot share an image: {}, but {}", decided, dependency.str())
                    .hint("they use the same file names; choose releases for one generation{}",
                          skip_hint(catalogue, decider, dependency))
                    .usage();
            }
            if (!decided.empty()) continue;
            decided = dependency.str();
            decider = &dependency;
        }
    }
    if (decided.empty() && !needs.loaders.empty()) {
        const auto loaded = catalogue.generation(needs.loaders.begin()->second);
        if (!loaded.empty()) toolkits = loaded;
    }
    const auto score = [&](const Toolkit* toolkit) {
        return std::pair(suitability(catalogue, *toolkit, needs, platform), toolkit->release);
    };
    return **std::max_element(toolkits.begin(), toolkits.end(),
                              [&](const auto* a, const auto* b) { return score(a) < score(b); });
}

std::optional<Pin> choose_wheel(const ResolveInputs& inputs, const Toolkit& toolkit, const Component& component,
                                const ComponentNeed& need, const PythonTarget& target) {
    if (need.wheel) return need.wheel;
    if (const auto* followed = followed_pin(inputs, toolkit, component, need, target)) return *followed;
    const auto* own = toolkit.pin(component.source(), target.platform);
    if (need.dependencies.empty()) return own != nullptr ? std::optional(*own) : std::nullopt;
    for (const auto& pin : pins_at_hand(inputs.catalogue, toolkit, component, need, target)) {
        if (need.allows(version_of(pin)) && asker_without_hash(need, pin.sha256) == nullptr) return pin;
    }
    const auto project = inputs.catalogue.component(component.source()).project_in(toolkit.generation());
    auto pin = with_context(need.askers(), [&] { return pin_from_index(inputs.wheels, project, need, target); });
    // From CUDA 13 on, a project's name no longer tells the generations apart.
    if (own != nullptr && !contains(project, fmt::format("-cu{}", toolkit.generation())) &&
        version_of(pin).part(0) != version_of(*own).part(0)) {
        throw Error("{}, which is not for CUDA {}", need.askers(), toolkit.generation()).usage();
    }
    return pin;
}

}  // namespace cudalayer
