#include "builder/resolve/selection.hpp"

#include "builder/resolve/pinning.hpp"
#include "builder/resolve/records.hpp"

namespace cudalayer {
namespace {

class Selection {
public:
    Selection(Services& services, const Toolkit& toolkit, const PythonTarget& target, Wishes wishes)
        : services_(services),
          catalogue_(services.catalogue),
          toolkit_(toolkit),
          target_(target),
          wishes_(std::move(wishes)) {}

    void add_named(const std::string& name, const std::string& version, const std::string& asker) {
        if (const auto group = catalogue_.groups().find(name); group != catalogue_.groups().end()) {
            if (!version.empty()) throw Error("the group '{}' takes no version", name).usage();
            for (const auto& member : group->second) want(member, name == "default" ? "a default" : "in " + name);
            return;
        }
        const auto& component = catalogue_.component(name);
        auto& wish = wishes_[component.name];
        wish.reason = "named";
        wish.required = true;
        if (version.empty()) return;
        const auto project = catalogue_.component(component.source()).project_in(toolkit_.generation());
        wish.demands.push_back({Requirement::parse(project + "==" + version), asker});
        if (!wish.allows(Version::parse(version)))
            throw Error("the versions of {} conflict: {}", component.name, wish.askers()).usage();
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
            if (wishes_.contains(component.name) && !wishes_.at(component.name).reason.empty())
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
        if (!skipped_.empty()) services_.reporter.notice("skipped, since they exist for Linux only: " + join(skipped_));
        match_linker();
    }

    const Wish& wish(const std::string& name) { return wishes_[name]; }

    std::vector<LockedLayer> layers() const {
        std::vector<LockedLayer> layers;
        for (const auto& component : catalogue_.components()) {
            if (!pins_.contains(component.name)) continue;
            const auto& wheel = pins_.at(pins_.contains(component.source()) ? component.source() : component.name);
            layers.push_back({recipe_of(component), wheel, wishes_.at(component.name).reason});
        }
        if (layers.empty()) throw Error("none of these components exists for {}", target_.platform.str()).usage();
        return layers;
    }

private:
    Recipe recipe_of(const Component& component) const {
        return {component.name, component.exclude, !component.generated_from.empty(), target_.platform};
    }

    // True where it was not wanted before.
    bool want(const std::string& name, const std::string& reason) {
        auto& wish = wishes_[catalogue_.component(name).name];
        if (!wish.reason.empty()) return false;
        wish.reason = reason;
        return true;
    }

    bool pin(const Component& component) {
        const auto& wish = wishes_.at(component.name);
        if (pins_.contains(component.name)) return true;
        if (component.linux_only && target_.platform.is_windows()) {
            if (toolkit_.pins.contains(component.source())) skipped_.push_back(component.name);
            return false;
        }
        const auto wheel = choose_wheel(services_, toolkit_, component, wish, target_);
        if (!wheel && wish.required) throw absent(component);
        if (!wheel) return false;
        if (toolkit_.generation() < component.complete_from && (wish.reason == "named" || wish.reason == "in devel")) {
            services_.reporter.notice(component.incomplete);
        }
        pins_[component.name] = *wheel;
        return true;
    }

    // By the wheel's own metadata. A file with hashes lists these itself.
    Strings declared_needs(const Component& component) {
        const auto& demands = wishes_.at(component.name).demands;
        if (std::any_of(demands.begin(), demands.end(), std::mem_fn(&Demand::is_locked))) return {};
        const auto& wheel = pins_.at(component.name);
        const auto known = known_layer(services_, {recipe_of(component), wheel}, {});
        auto lines = known ? known->record.requirements : Strings();
        if (!known) lines = metadata_field(services_.index.metadata(services_.index.link(wheel)), "Requires-Dist");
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

    // A library built with a newer toolkit than nvJitLink's fails to load, on a symbol that it lacks.
    void match_linker() {
        const std::string linker = "nvjitlink";
        if (!pins_.contains(linker)) return;
        for (const auto& [name, wheel] : pins_) {
            if (!contains(catalogue_.component(name).needs, linker)) continue;
            const Pin* surely = nullptr;  // of the newest toolkit that is no newer than this wheel
            const Pin* enough = nullptr;  // of the oldest that is no older
            for (const auto* toolkit : catalogue_.generation(toolkit_.generation())) {
                const auto* user = toolkit->pin(name, target_.platform);
                if (user == nullptr) continue;
                if (version_of(*user) < version_of(wheel)) surely = toolkit->pin(linker, target_.platform);
                if (version_of(*user) >= version_of(wheel) && enough == nullptr)
                    enough = toolkit->pin(linker, target_.platform);
                if (version_of(*user) == version_of(wheel)) surely = enough;
            }
            const auto older_than = [&](const Pin* other) {
                return other != nullptr && version_of(pins_.at(linker)).part(1) < version_of(*other).part(1);
            };
            if (enough == nullptr) enough = surely;
            if (older_than(enough) && wishes_.at(linker).demands.empty()) pins_.at(linker) = *enough;
            if (older_than(surely)) {
                throw Error("{} {} needs nvjitlink {} or newer, but {}", name, version_of(wheel).str(),
                            version_of(*surely).series(), wishes_.at(linker).askers())
                    .usage();
            }
        }
    }

    Services& services_;
    const Catalogue& catalogue_;
    const Toolkit& toolkit_;
    const PythonTarget& target_;
    Wishes wishes_;
    std::map<std::string, Pin> pins_;
    Strings skipped_;
};

}  // namespace

LockedPlatform select_layers(Services& services, const Request& request, const ConsumerNeeds& needs,
                             const PythonTarget& target, const Contents* installed) {
    const auto& toolkit = choose_toolkit(services.catalogue, request.cuda, needs, target.platform);
    Selection selection(services, toolkit, target, needs.wishes);
    for (const auto& [name, version] : request.components)
        selection.add_named(name, version, request.source_of("components", "--components"));
    if (request.components.empty() && needs.wishes.empty()) selection.add_named("default", "", "");
    if (installed != nullptr) selection.keep(*installed);
    selection.pin_all(request.deps, needs.python);
    LockedPlatform locked{
        .platform = target.platform, .cuda = toolkit.release, .created = toolkit.created, .layers = selection.layers()};

    // A consumer may pin a release of which specs/ has only the generation. The image then says what it holds.
    const auto& wish = selection.wish("runtime");
    if (wish.demands.empty() || locked.layers[0].recipe.component != "runtime") return locked;
    const auto runtime = version_of(locked.layers[0].wheel);
    if (runtime.series() != toolkit.name() && !request.cuda.empty()) {
        throw Error("you ask for CUDA {}, but {}", request.cuda, wish.askers())
            .hint("name the toolkit of that runtime; with --for, the version may be left out")
            .usage();
    }
    if (needs.release && needs.release->series() == runtime.series()) {
        locked.cuda = *needs.release;
    } else if (runtime.series() != toolkit.name()) {
        locked.cuda = Version::parse(runtime.series() + ".0");
    }
    return locked;
}

}  // namespace cudalayer
