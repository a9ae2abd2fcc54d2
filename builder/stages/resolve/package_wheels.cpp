#include "builder/stages/resolve/package_wheels.hpp"

#include "builder/stages/resolve/python_inputs.hpp"
#include "layers/util/secrets.hpp"
#include "layers/util/task.hpp"

namespace cudalayer {
namespace {

constexpr std::size_t parallel_questions = 8;

class WheelChooser {
public:
    WheelChooser(WheelFinder& index, UnhashedFiles& unhashed, const LockedPackage& package, const WheelTarget& target)
        : index_(index),
          unhashed_(unhashed),
          package_(package),
          target_(target),
          version_(Specifier::parse(package.version.empty() ? "" : "==" + package.version)) {}

    std::optional<Pin> from_lock() const {
        const auto* best = best_file(package_, target_);
        if (best == nullptr) return from_folders();
        return best->has_hash() ? best->pin : unhashed_.pin(*best);
    }

    // For a line of a requirements file, which may list hashes. `earlier` is what a cudalayer.lock has for it, or null.
    std::optional<Pin> from_index(const std::set<Digest>& hashes, const Pin* earlier) const {
        if (auto pin = first_listed(candidates(false), hashes)) return pin;
        if (earlier != nullptr && is_among(earlier->sha256, hashes) && will_do(WheelName::parse(earlier->file)))
            return *earlier;
        // Hashes settle which files there are to choose from, so an edit need not ask the index again.
        const auto from_servers = [&] { return first_listed(candidates(true), hashes); };
        if (auto pin = hashes.empty() ? from_servers() : index_.remembered(key_for(hashes), from_servers)) return pin;

        const auto unlisted = candidates(true);
        if (unlisted.empty()) return std::nullopt;
        // The hashes are those of a source archive, and the user has built it.
        const auto is_local = [](const Link& link) { return !link.local.empty(); };
        if (std::all_of(unlisted.begin(), unlisted.end(), is_local) && has_source_archive()) return from_folders();
        throw Error("{} has the wrong hash: {} is not among those listed", unlisted[0].file,
                    pin_of(unlisted[0]).sha256.str());
    }

    // One that the user has built.
    std::optional<Pin> from_folders() const {
        const auto local = candidates(false);
        return local.empty() ? std::nullopt : std::optional(index_.pin(local[0]));
    }

    bool has_source_archive() const {
        return index_.best_source({package_.name, target_.python, {version_}}).has_value();
    }

    // Where the indexes have that release for no platform at all, a line that names them.
    std::optional<std::string> why_absent() const {
        bool is_listed = false;
        index_.each_wheel(package_.name,
                          [&](const Link& link) { is_listed = is_listed || version_.allows(link.name.version); });
        if (is_listed) return std::nullopt;
        const auto error = index_.missing({package_.name, target_.python, {version_}});
        return error.what() + (error.advice().empty() ? "" : "; " + error.advice());
    }

private:
    std::optional<WheelName::Fit> fit_of(const WheelName& name) const {
        return name.fit(target_.python, target_.glibc);
    }

    bool will_do(const WheelName& name) const { return version_.allows(name.version) && fit_of(name); }

    Pin pin_of(const Link& link) const {
        return link.sha256 || !link.local.empty() ? index_.pin(link) : unhashed_.pin(link);
    }

    static bool is_among(const Digest& hash, const std::set<Digest>& hashes) {
        return hashes.empty() || hashes.contains(hash);
    }

    std::optional<Pin> first_listed(const std::vector<Link>& links, const std::set<Digest>& hashes) const {
        for (const auto& link : links) {
            if (link.sha256 && !is_among(*link.sha256, hashes)) continue;
            if (auto pin = pin_of(link); is_among(pin.sha256, hashes)) return pin;
        }
        return std::nullopt;
    }

    Digest key_for(const std::set<Digest>& hashes) const {
        auto text = fmt::format("{} {} {} {} {}", package_.name, package_.version, target_.python.platform.str(),
                                target_.python.python, target_.glibc);
        for (const auto& hash : hashes) text += " " + hash.hex();
        return Digest::of(text);
    }

    // The best first.
    std::vector<Link> candidates(bool remote) const {
        std::vector<Link> links;
        const auto keep = [&](const Link& link) {
            if (will_do(link.name)) links.push_back(link);
        };
        remote ? index_.each_wheel(package_.name, keep) : index_.each_local_wheel(package_.name, keep);
        const auto rank = [&](const Link& link) { return std::tuple(link.name.version, fit_of(link.name), link.file); };
        std::stable_sort(links.begin(), links.end(), [&](const Link& a, const Link& b) { return rank(a) > rank(b); });
        return links;
    }

    WheelFinder& index_;
    UnhashedFiles& unhashed_;
    const LockedPackage& package_;
    const WheelTarget& target_;
    Specifier version_;
};

// Names each package, and gives one pip command for all that can be built.
Error no_wheels(const std::vector<LockedPackage>& packages, const Strings& absent, const WheelTarget& target) {
    using Source = LockedPackage::Source;
    if (packages.empty()) {
        return Error("no index has these")
            .listing(absent)
            .hint("mend the pins, or add their index with --extra-index-url")
            .usage();
    }
    auto lines = absent;
    std::set<std::string> arguments;
    for (const auto& package : packages) {
        std::string why = "has only a source archive";
        if (package.source == Source::Files && !package.has_source_archive) {
            why = "has no wheel that fits, and no source archive";
        } else if (package.source == Source::Files) {
            arguments.insert(shell_word(package.name + "==" + package.version));
        } else if (contains(package.location, "://")) {
            why = package.source == Source::Repository ? "comes from a repository" : "comes from a source archive";
            arguments.insert(shell_word(without_logins(without_any_login(package.location))));
        } else {
            why = "has sources that must be built";
            arguments.insert(shell_word((fs::path(".") / fs::proximate(package.location)).generic_string()));
        }
        lines.push_back(join(split(fmt::format("{} {} {}", package.name, package.version, why), " "), " "));
    }

    const auto place = fmt::format("Python {} on {}", target.python.python, target.python.platform.str());
    auto error = Error("these have no wheel for {} with glibc 2.{}, and cudalayer runs no build", place, target.glibc)
                     .listing(lines)
                     .usage();
    if (arguments.empty())
        return std::move(error).hint("choose another base or --platform, or leave them out with --skip");
    return std::move(error).hint(
        "run `pip wheel --no-deps -w wheels {}`, and pass --find-links wheels. What compiles must be built with {}",
        join(arguments, " "), place);
}

// By package, the hashes that a requirements file lists.
std::map<std::string, std::set<Digest>> listed_hashes(const Application& application) {
    std::map<std::string, std::set<Digest>> hashes;
    for (const auto& dependency : application.requirements.value_or(PythonFile()).dependencies) {
        for (const auto& file : dependency.files) hashes[dependency.requirement.name].insert(file.sha256);
    }
    return hashes;
}

std::uint64_t wheel_size(const ResolveInputs& inputs, const Pin& wheel) try {
    const auto known = inputs.book.size_of(wheel);
    return known ? *known : inputs.wheels.size_of(wheel);
} catch (const Error&) {
    if (!inputs.wheels.is_offline()) throw;
    return 0;
}

// By package. A version says less than a file does, as 2.8.0 fits 2.8.0+cpu, so they count only for the same indexes.
std::map<std::string, Pin> followed_wheels(const ResolveInputs& inputs, const Application& application,
                                           const Platform& platform) {
    const auto* followed = inputs.followed_for(platform);
    if (followed == nullptr || !has_same_indexes(application, *inputs.followed)) return {};
    std::map<std::string, Pin> wheels;
    for (const auto& part : followed->packages()) wheels[WheelName::parse(part.wheel.file).project] = part.wheel;
    return wheels;
}

}  // namespace

const LockedFile* best_file(const LockedPackage& package, const WheelTarget& target) {
    const LockedFile* best = nullptr;
    std::optional<WheelName::Fit> best_fit;
    for (const auto& file : package.files) {
        const auto name = WheelName::try_parse(file.pin.file);
        if (const auto fit = name ? name->fit(target.python, target.glibc) : std::nullopt; fit > best_fit) {
            best = &file;
            best_fit = fit;
        }
    }
    return best;
}

std::vector<Pin> pin_packages(const ResolveInputs& inputs, const Application& application,
                              const std::vector<LockedPackage>& packages, const WheelTarget& target,
                              UnhashedFiles& unhashed) {
    const auto hashes = listed_hashes(application);
    const auto earlier = followed_wheels(inputs, application, target.python.platform);
    auto judged = packages;
    std::vector<std::optional<Pin>> chosen(packages.size());
    std::vector<std::optional<std::string>> why_absent(packages.size());
    parallel_for_all(packages.size(), parallel_questions, [&](std::size_t i) {
        auto& package = judged[i];
        const WheelChooser chooser(inputs.wheels, unhashed, package, target);
        if (!application.requirements || !package.files.empty() || package.source != LockedPackage::Source::Files) {
            chosen[i] = chooser.from_lock();
            const auto listed = hashes.find(package.name);
            if (chosen[i] && !package.files.empty() && listed != hashes.end() &&
                !listed->second.contains(chosen[i]->sha256))
                throw Error("{} has the wrong hash: {} is not among those listed", chosen[i]->file,
                            chosen[i]->sha256.str());
            return;
        }
        chosen[i] = chooser.from_index(hashes.contains(package.name) ? hashes.at(package.name) : std::set<Digest>(),
                                       earlier.contains(package.name) ? &earlier.at(package.name) : nullptr);
        package.has_source_archive = !chosen[i] && chooser.has_source_archive();
        if (!chosen[i] && !package.has_source_archive) why_absent[i] = chooser.why_absent();
    });

    std::vector<Pin> wheels;
    std::vector<LockedPackage> lacking;
    Strings absent;
    for (std::size_t i = 0; i < chosen.size(); ++i) {
        if (const auto& wheel = chosen[i]) {
            wheels.push_back(*wheel);
        } else if (const auto& why = why_absent[i]) {
            absent.push_back(*why);
        } else {
            lacking.push_back(judged[i]);
        }
    }
    if (wheels.size() < packages.size()) throw no_wheels(lacking, absent, target);

    parallel_for_all(wheels.size(), parallel_questions, [&](std::size_t i) {
        if (wheels[i].size == 0) wheels[i].size = wheel_size(inputs, wheels[i]);
    });
    Strings unsized;
    for (const auto& wheel : wheels) {
        if (wheel.size == 0) unsized.push_back(WheelName::parse(wheel.file).project);
    }
    if (!unsized.empty())
        inputs.reporter.notice("offline, the sizes of these are not known, so totals and layers may differ: " +
                               join(unsized));
    return wheels;
}

}  // namespace cudalayer
