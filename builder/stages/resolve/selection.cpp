#include "builder/stages/resolve/selection.hpp"

#include "builder/stages/resolve/pinning.hpp"

namespace cudalayer {
namespace {

constexpr auto linker = "nvjitlink";

class Selection {
public:
    Selection(const ResolveInputs& inputs, const Toolkit& toolkit, const PythonTarget& target,
              ComponentNeeds components, Compression compression)
        : compression_(compression),
          inputs_(inputs),
          catalogue_(inputs.catalogue),
          toolkit_(toolkit),
          target_(target),
          needs_(std::move(components)) {}

    void add_named(const std::string& name, const std::string& version, const std::string& asker) {
        if (const auto group = catalogue_.groups().find(name); group != catalogue_.groups().end()) {
            if (!version.empty()) throw Error("the group '{}' takes no version", name).usage();
            for (const auto& member : group->second) {
                want(member, name == "default" ? "a default" : "in " + name);
                if (name == "devel") named_for_use_.insert(member);
            }
            return;
        }
        const auto& component = catalogue_.component(name);
        auto& need = needs_[component.name];
        need.reason = "named";
        need.required = true;
        named_for_use_.insert(component.name);
        if (version.empty()) return;
        const auto project = catalogue_.component(component.source()).project_in(toolkit_.generation());
        need.dependencies.push_back({Requirement::parse(project + "==" + version), asker});
        if (!need.allows(Version::parse(version)))
            throw Error("the versions of {} conflict: {}", component.name, need.askers()).usage();
    }

    // It holds for a component however that comes to be wanted.
    void constrain(const Dependency& constraint) {
        const auto* component = catalogue_.project(constraint.requirement.name).value().component;
        if (component->project_in(toolkit_.generation()) == constraint.requirement.name)
            needs_[component->name].dependencies.push_back(constraint);
    }

    void keep(const Contents& installed) {
        for (const auto& component : installed.components) {
            if (catalogue_.find(component.name) == nullptr || !want(component.name, "installed before")) continue;
            if (installed.cuda.series() == toolkit_.name()) pins_[component.name] = component.wheel;
        }
    }

    // With `python`, all that pip would add to a wheel counts as needed.
    void pin_all(bool deps, bool python) {
        Strings queue;
        for (const auto& component : catalogue_.components()) {
            if (needs_.contains(component.name) && !needs_.at(component.name).reason.empty())
                queue.push_back(component.name);
        }
        for (std::size_t i = 0; i < queue.size(); ++i) {
            const auto& component = catalogue_.component(queue[i]);
            if (!pin(component) || !deps) continue;
            const auto follow = [&](const Strings& others, const std::string& how) {
                for (const auto& other : others) {
                    if (want(other, how + component.name)) queue.push_back(other);
                }
            };
            follow(component.needs, "needed by ");
            if (toolkit_.needs.contains(component.name)) follow(toolkit_.needs.at(component.name), "needed by ");
            follow(component.opens, "opened at run time by ");
            if (python) follow(declared_needs(component), "needed by ");
        }
        if (!skipped_.empty()) inputs_.reporter.notice("skipped, since they exist for Linux only: " + join(skipped_));
        match_linker();
        refuse_rivals();
    }

    const ComponentNeed& need(const std::string& name) { return needs_[name]; }

    std::vector<PlannedLayer> layers() const {
        std::vector<PlannedLayer> layers;
        for (const auto& component : catalogue_.components()) {
            if (!pins_.contains(component.name)) continue;
            const auto& wheel = pins_.at(pins_.contains(component.source()) ? component.source() : component.name);
            const LayerPlan plan{.parts = {{wheel, scheme_of(component), component.exclude}},
                                 .compression = compression_};
            layers.push_back({.role = Role::Component,
                              .content = plan,
                              .name = component.name,
                              .reason = needs_.at(component.name).reason});
        }
        if (layers.empty()) throw Error("none of these components exists for {}", target_.platform.str()).usage();
        return layers;
    }

    Strings system_libraries() const {
        Strings names = {"libgcc_s.so.1", "libstdc++.so.6"};
        for (const auto& pinned : pins_) {
            const auto& system = catalogue_.component(pinned.first).system;
            names.insert(names.end(), system.begin(), system.end());
        }
        return names;
    }

private:
    Scheme scheme_of(const Component& component) const {
        if (!component.generated_from.empty()) return DriverStub{target_.platform.plain()};
        return ToolkitTree{component.name, target_.platform.is_windows()};
    }

    // True where it was not wanted before.
    bool want(const std::string& name, const std::string& reason) {
        auto& need = needs_[catalogue_.component(name).name];
        if (!need.reason.empty()) return false;
        need.reason = reason;
        return true;
    }

    bool pin(const Component& component) {
        const auto& need = needs_.at(component.name);
        if (pins_.contains(component.name)) return true;
        if (component.linux_only && target_.platform.is_windows()) {
            if (toolkit_.pins.contains(component.source())) skipped_.push_back(component.name);
            return false;
        }
        const auto wheel = choose_wheel(inputs_, toolkit_, component, need, target_);
        if (!wheel && need.required) throw absent(component);
        if (!wheel) return false;
        if (toolkit_.generation() < component.complete_from && named_for_use_.contains(component.name)) {
            inputs_.reporter.notice(component.incomplete);
        }
        pins_[component.name] = *wheel;
        return true;
    }

    // By the wheel's own metadata. A file with hashes lists these itself.
    Strings declared_needs(const Component& component) {
        const auto& dependencies = needs_.at(component.name).dependencies;
        if (!component.generated_from.empty() ||
            std::any_of(dependencies.begin(), dependencies.end(), std::mem_fn(&Dependency::is_locked)))
            return {};
        const auto& wheel = pins_.at(component.name);
        auto& index = inputs_.wheels;
        const auto known = inputs_.book.facts(wheel);
        const auto lines =
            known ? known->requirements : metadata_field(index.metadata(index.link(wheel)), "Requires-Dist");
        Strings names;
        for (const auto& line : lines) {
            const auto requirement = Requirement::parse(line);
            const auto project = catalogue_.project(requirement.name);
            if (project && marker_holds(requirement.marker, target_)) names.push_back(project->component->name);
        }
        return names;
    }

    Error absent(const Component& component) const {
        Strings others;
        for (const auto& series : catalogue_.series()) {
            if (catalogue_.toolkit(series.str()).pin(component.source(), target_.platform) != nullptr)
                others.push_back(series.str());
        }
        auto error = Error("CUDA {} has no {} for {}", toolkit_.name(), component.name, target_.platform.str()).usage();
        if (others.empty()) return std::move(error).hint("NVIDIA makes no wheel of it for that platform");
        return std::move(error).hint("these toolkits have it: {}", join(others));
    }

    void refuse_rivals() const {
        for (const auto& pinned : pins_) {
            const auto& name = pinned.first;
            const auto& rival = catalogue_.component(name).instead_of;
            if (!pins_.contains(rival)) continue;
            throw Error("{} ({}) and {} ({}) cannot be together, because their files have the same names", name,
                        needs_.at(name).reason, rival, needs_.at(rival).reason)
                .hint("choose one; {} is {}", name, catalogue_.component(name).summary)
                .usage();
        }
    }

    // The versions of nvJitLink that go with a wheel that uses it, by the toolkits on either side of that wheel.
    struct LinkerRange {
        const Pin* required = nullptr;    // of the newest toolkit that is no newer than the wheel
        const Pin* sufficient = nullptr;  // of the oldest that is no older
    };

    LinkerRange linker_range(const std::string& user, const Version& version) const {
        LinkerRange range;
        for (const auto* toolkit : catalogue_.generation(toolkit_.generation())) {
            const auto* its_user = toolkit->pin(user, target_.platform);
            if (its_user == nullptr) continue;
            const auto* its_linker = toolkit->pin(linker, target_.platform);
            if (version_of(*its_user) < version) range.required = its_linker;
            if (version_of(*its_user) >= version && range.sufficient == nullptr) range.sufficient = its_linker;
            if (version_of(*its_user) == version) range.required = range.sufficient;
        }
        if (range.sufficient == nullptr) range.sufficient = range.required;
        return range;
    }

    // A library built with a newer toolkit than nvJitLink's fails to load, on a symbol that it lacks.
    void match_linker() {
        if (!pins_.contains(linker)) return;
        const auto is_older_than = [&](const Pin* other) {
            return other != nullptr && version_of(pins_.at(linker)).part(1) < version_of(*other).part(1);
        };
        for (const auto& [name, wheel] : pins_) {
            if (!contains(catalogue_.component(name).needs, linker)) continue;
            const auto range = linker_range(name, version_of(wheel));
            if (is_older_than(range.sufficient) && needs_.at(linker).dependencies.empty())
                pins_.at(linker) = *range.sufficient;
            if (is_older_than(range.required)) {
                throw Error("{} {} needs nvjitlink {} or newer, but {}", name, version_of(wheel).str(),
                            version_of(*range.required).series(), needs_.at(linker).askers())
                    .usage();
            }
        }
    }

    Compression compression_;
    const ResolveInputs& inputs_;
    const Catalogue& catalogue_;
    const Toolkit& toolkit_;
    const PythonTarget& target_;
    ComponentNeeds needs_;
    std::map<std::string, Pin> pins_;
    Strings skipped_;
    std::set<std::string> named_for_use_;  // by name or for compiling, and not just among all the rest
};

}  // namespace

void select_layers(const ResolveInputs& inputs, const Request& request, const ConsumerNeeds& needs,
                   const PythonTarget& target, const Contents* installed, PlatformPlan& plan) {
    const auto& toolkit = choose_toolkit(inputs.catalogue, request.cuda, needs, target.platform);
    Selection selection(inputs, toolkit, target, needs.components, request.compression);
    for (const auto& [name, version] : request.components)
        selection.add_named(name, version, request.source_of("components", "--components"));
    for (const auto& constraint : needs.constraints) selection.constrain(constraint);
    for (const auto& [package, generation] : needs.loaders) {
        if (generation == toolkit.generation()) continue;
        inputs.reporter.warning(
            fmt::format("{} loads CUDA {}, and will not find it beside CUDA {}", package, generation, toolkit.name()));
    }
    if (request.components.empty() && needs.components.empty()) selection.add_named("default", "", "");
    if (installed != nullptr) selection.keep(*installed);
    selection.pin_all(request.deps, needs.python);
    const auto layers = selection.layers();
    plan.layers.insert(plan.layers.end(), layers.begin(), layers.end());
    plan.cuda = toolkit.release;
    plan.created = toolkit.created;
    plan.system_libraries = selection.system_libraries();

    // A consumer may pin another runtime than the toolkit's. The image then says what it holds.
    const auto& need = selection.need("runtime");
    if (need.dependencies.empty() || layers[0].name != "runtime") return;
    const auto runtime = version_of(layers[0].part().wheel);
    if (runtime.series() != toolkit.name() && !request.cuda.empty()) {
        throw Error("you ask for CUDA {}, but {}", request.cuda, need.askers())
            .hint("name the toolkit of that runtime; with --for, the version may be left out")
            .usage();
    }
    plan.cuda = inputs.catalogue.release_of(runtime, target.platform);
}

}  // namespace cudalayer
