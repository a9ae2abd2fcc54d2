#include "builder/stages/resolve/consumer_needs.hpp"

namespace cudalayer {
namespace {

// JCuda's libraries. The catalogue has each as an alias of the component that it links.
bool is_artifact(const std::string& name) {
    return contains(Strings{"jcuda", "jnvrtc", "jcublas", "jcufft", "jcusparse", "jcusolver", "jcurand", "jcudnn"},
                    name);
}

}  // namespace

bool is_jcuda(const Catalogue& catalogue, const std::string& consumer) {
    const auto name = Requirement::parse(consumer).name;
    return is_artifact(name) && catalogue.find(name) != nullptr;
}

ConsumerNeeds jcuda_needs(const Catalogue& catalogue, const Request& request) {
    std::vector<Requirement> artifacts;
    for (const auto& consumer : request.consumers) {
        if (is_jcuda(catalogue, consumer)) artifacts.push_back(Requirement::parse(consumer));
    }
    Strings asked;
    Strings known;
    const std::pair<const Version, Specifier>* release = nullptr;
    asked.reserve(artifacts.size());
    for (const auto& artifact : artifacts) asked.push_back(artifact.str());
    for (const auto& each : catalogue.jcuda()) {
        known.push_back(each.first.str());
        const auto allows = [&](const Requirement& artifact) { return artifact.specifier.allows(each.first); };
        if (std::all_of(artifacts.begin(), artifacts.end(), allows)) release = &each;
    }
    if (release == nullptr)
        throw Error("no JCuda release is {}", join(asked, " and ")).hint("choose from {}", join(known)).usage();

    // A release's number is its CUDA version, and a newer minor version serves it too.
    ConsumerNeeds needs;
    const auto asker = "JCuda " + release->first.str();
    for (const auto* toolkit : catalogue.generation(release->first.part(0))) {
        const bool fits = toolkit->release.part(1) >= release->first.part(1);
        if (fits && needs.toolkit == nullptr && (request.cuda.empty() || toolkit == &catalogue.toolkit(request.cuda))) {
            needs.toolkit = toolkit;
        }
    }
    if (needs.toolkit == nullptr) {
        throw Error("{} needs CUDA {} or a later {}.x", asker, release->first.series(), release->first.part(0))
            .hint("leave the version out, and --for chooses it")
            .usage();
    }

    // `jcuda` alone stands for the whole family. Its own natives link the runtime and NVRTC.
    const bool narrowed = std::any_of(request.components.begin(), request.components.end(),
                                      [](const auto& each) { return is_artifact(each.first); });
    const bool whole = artifacts.size() == 1 && artifacts[0].name == "jcuda" && !narrowed;
    for (const auto& component : catalogue.components()) {
        const auto named = [&](const Requirement& artifact) { return contains(component.aliases, artifact.name); };
        if (std::none_of(component.aliases.begin(), component.aliases.end(), is_artifact)) continue;
        if (whole || component.name == "runtime" || component.name == "nvrtc" ||
            std::any_of(artifacts.begin(), artifacts.end(), named)) {
            needs.components[component.name] = {"linked by " + asker, true};
        }
    }
    const auto cudnn = catalogue.component("cudnn").project_in(needs.toolkit->generation());
    needs.components["cudnn"].dependencies.push_back(
        {.requirement = {.name = cudnn, .specifier = release->second}, .asker = asker, .only_constrains = true});
    return needs;
}

}  // namespace cudalayer
