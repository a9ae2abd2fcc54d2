#include "builder/model/spec/catalogue.hpp"

#include "builder/model/spec/toml.hpp"

namespace cudalayer {
namespace {

Component read_component(const Table& entry) {
    entry.allow({"name", "summary", "project", "generated_from", "incomplete", "aliases", "needs", "opens", "exclude",
                 "optional", "system", "default", "own_release", "linux_only", "complete_from", "instead_of"});
    if (!is_word(entry.text("name"), "_-"))
        throw Error("{}: a component's name is letters and digits", entry.where("name")).usage();
    return {.name = entry.text("name"),
            .summary = entry.text("summary"),
            .project = entry.text("project"),
            .generated_from = entry.text("generated_from"),
            .incomplete = entry.text("incomplete"),
            .aliases = entry.texts("aliases"),
            .needs = entry.texts("needs"),
            .opens = entry.texts("opens"),
            .exclude = entry.texts("exclude"),
            .optional = entry.texts("optional"),
            .system = entry.texts("system"),
            .is_default = entry.flag("default"),
            .own_release = entry.flag("own_release"),
            .linux_only = entry.flag("linux_only"),
            .complete_from = entry.number("complete_from"),
            .instead_of = entry.text("instead_of")};
}

}  // namespace

std::string plain_toolkit_name(std::string_view typed) {
    const auto text = lower(trim(typed));
    if (matches(text, "cu[0-9][0-9][0-9]")) return text.substr(2, 2) + "." + text.substr(4);
    if (matches_any(text, {"cuda[0-9]*", "cuda[-_ ][0-9]*"})) return text.substr(text.find_first_of("0123456789"));
    return std::string(trim(typed));
}

std::string Component::project_in(std::uint64_t generation) const {
    return own_release || generation < first_unsuffixed_generation ? fmt::format("{}-cu{}", project, generation)
                                                                   : project;
}

Catalogue::Catalogue(const Sourced& user_folder) : files_(user_folder) {
    const auto top = Table::parse(files_.label("components.toml"), files_.read("components.toml").value_or(""))
                         .allow({"groups", "jcuda", "releases", "loaded_by", "component"});
    for (const auto& entry : top.tables("component")) components_.push_back(read_component(entry));
    for (const auto& name : top.table("groups").keys()) groups_[name] = top.table("groups").texts(name);
    for (const auto& release : top.table("jcuda").keys())
        jcuda_[Version::parse(release)] = Specifier::parse(top.table("jcuda").text(release));
    for (const auto& runtime : top.table("releases").keys())
        releases_[Version::parse(runtime)] = Version::parse(top.table("releases").text(runtime));
    for (const auto& generation : top.table("loaded_by").keys())
        loaders_[Version::parse(generation).part(0)] = top.table("loaded_by").texts(generation);
    for (const auto& component : components_) {
        if (component.is_default) groups_["default"].push_back(component.name);
        if (component.generated_from.empty() && component.instead_of.empty()) groups_["all"].push_back(component.name);
    }
}

std::uint64_t Catalogue::generation_loaded_by(const std::string& package) const {
    for (const auto& [generation, globs] : loaders_) {
        if (matches_any(package, globs)) return generation;
    }
    return 0;
}

const Component* Catalogue::find(const std::string& name) const {
    for (const auto& component : components_) {
        if (component.name == name || contains(component.aliases, name)) return &component;
    }
    return nullptr;
}

const Component& Catalogue::component(const std::string& name) const {
    if (const auto* found = find(name)) return *found;
    Strings names;
    names.reserve(components_.size() + groups_.size());
    for (const auto& each : components_) names.push_back(each.name);
    for (const auto& group : groups_) names.push_back(group.first);
    throw Error("unknown component '{}'", name)
        .hint("{} (`cudalayer list VERSION` describes them)", suggest(name, names))
        .usage();
}

std::optional<Catalogue::Project> Catalogue::project(const std::string& name) const {
    for (const auto& component : components_) {
        if (component.project.empty() || !name.starts_with(component.project)) continue;
        const auto suffix = name.substr(component.project.size());
        const auto generation = suffix.starts_with("-cu") ? parse_number(suffix.substr(3)).value_or(0) : 0;
        // Names such as nvidia-cublas-cu13 and nvidia-cudnn are placeholders.
        if (name == component.project_in(generation > 0 ? generation : first_unsuffixed_generation))
            return Project{.component = &component, .generation = generation};
    }
    return std::nullopt;
}

std::vector<Version> Catalogue::series() const {
    std::vector<Version> all;
    for (const auto& name : files_.list("toolkits")) {
        all.push_back(with_context("toolkits/" + name + ".toml", [&] { return Version::parse(name); }));
    }
    std::sort(all.begin(), all.end());
    return all;
}

const Toolkit& Catalogue::toolkit(const std::string& typed) const {
    const auto version = Version::try_parse(plain_toolkit_name(typed));
    const auto name = version && version->release.size() > 1 ? version->series() : "";
    if (!toolkits_.contains(name)) {
        const auto file = "toolkits/" + name + ".toml";
        const auto text = files_.read(file);
        if (!text) {
            Strings known;
            for (const auto& each : series()) known.push_back(each.str());
            throw Error("unknown CUDA toolkit '{}'", typed)
                .hint("choose from {}; `cudalayer resolve X.Y --specs DIR` adds another", join(known))
                .usage();
        }
        toolkits_[name] = Toolkit::parse(files_.label(file), *text);
    }
    const auto& found = toolkits_.at(name);
    if (version && version->release.size() > 2 && *version != found.release) {
        throw Error("unknown CUDA toolkit '{}'", typed)
            .hint("{0} stands for {1}; `cudalayer resolve {2} --specs DIR` pins the other", name, found.release.str(),
                  version->str())
            .usage();
    }
    return found;
}

Version Catalogue::release_of(const Version& runtime, const Platform& platform) const {
    for (const auto* toolkit : generation(runtime.part(0))) {
        const auto* pin = toolkit->pin("runtime", platform);
        if (pin != nullptr && version_of(*pin) == runtime) return toolkit->release;
    }
    if (releases_.contains(runtime)) return releases_.at(runtime);
    return Version::parse(runtime.series() + ".0");
}

std::vector<const Toolkit*> Catalogue::generation(std::uint64_t major) const {
    std::vector<const Toolkit*> toolkits;
    for (const auto& each : series()) {
        if (each.part(0) == major) toolkits.push_back(&toolkit(each.str()));
    }
    return toolkits;
}

MinimalSpec Catalogue::minimal(const Platform& platform) const {
    const auto top = Table::parse(files_.label("minimal.toml"), files_.read("minimal.toml").value_or(""))
                         .allow({"snapshot", "timestamp", "amd64", "arm64"});
    MinimalSpec spec{.snapshot = top.text("snapshot"), .timestamp = top.text("timestamp")};
    for (const auto& pin : top.tables(platform.arch))
        spec.packages.push_back(Pin::checked(pin.text("path"), pin.text("sha256"), pin.number("size")));
    return spec;
}

}  // namespace cudalayer
