#include "builder/stages/resolve/package_wheels.hpp"

#include "builder/stages/resolve/python_graph.hpp"
#include "layers/util/secrets.hpp"
#include "layers/util/task.hpp"

namespace cudalayer {
namespace {

constexpr std::size_t parallel_questions = 8;

class WheelChooser {
public:
    WheelChooser(WheelFinder& index, const LockedPackage& package, const WheelTarget& target)
        : index_(index),
          package_(package),
          target_(target),
          version_(Specifier::parse(package.version.empty() ? "" : "==" + package.version)) {}

    // Among the files that a lock names.
    std::optional<Pin> from_lock() const {
        const LockedFile* best = nullptr;
        std::optional<WheelName::Fit> best_fit;
        for (const auto& file : package_.files) {
            const auto name = WheelName::try_parse(file.pin.file);
            if (const auto fit = name ? fit_of(*name) : std::nullopt; fit > best_fit) {
                best = &file;
                best_fit = fit;
            }
        }
        if (best == nullptr) return from_folders();
        if (best->has_hash()) return best->pin;
        if (is_readable_file(best->path)) return index_.pin({.file = best->pin.file, .local = best->path});

        for (const auto& link : candidates(true)) {
            if (link.file == best->pin.file) return index_.pin(link);
        }
        throw Error("the lock has no hash for {}, and no index has that file", best->pin.file);
    }

    // For a line of a requirements file, which may list hashes.
    std::optional<Pin> from_index(const std::set<Digest>& hashes) const {
        for (const bool remote : {false, true}) {
            for (const auto& link : candidates(remote)) {
                if (!hashes.empty() && link.sha256 && !hashes.contains(*link.sha256)) continue;
                if (auto pin = index_.pin(link); hashes.empty() || hashes.contains(pin.sha256)) return pin;
            }
        }
        const auto unlisted = candidates(true);
        if (unlisted.empty()) return std::nullopt;
        // The hashes are those of a source archive, and the user has built it.
        const auto is_local = [](const Link& link) { return !link.local.empty(); };
        if (std::all_of(unlisted.begin(), unlisted.end(), is_local) && has_source_archive()) return from_folders();
        throw Error("{} has the wrong hash: {} is not among those listed", unlisted[0].file,
                    index_.pin(unlisted[0]).sha256.str());
    }

    // One that the user has built.
    std::optional<Pin> from_folders() const {
        const auto local = candidates(false);
        return local.empty() ? std::nullopt : std::optional(index_.pin(local[0]));
    }

    bool has_source_archive() const {
        return index_.best_source({package_.name, target_.python, {version_}}).has_value();
    }

private:
    std::optional<WheelName::Fit> fit_of(const WheelName& name) const {
        return name.fit(target_.python, target_.glibc);
    }

    // The best first.
    std::vector<Link> candidates(bool remote) const {
        std::vector<Link> links;
        const auto keep = [&](const Link& link) {
            if (version_.allows(link.name.version) && fit_of(link.name)) links.push_back(link);
        };
        remote ? index_.each_wheel(package_.name, keep) : index_.each_local_wheel(package_.name, keep);
        const auto rank = [&](const Link& link) { return std::tuple(link.name.version, fit_of(link.name), link.file); };
        std::stable_sort(links.begin(), links.end(), [&](const Link& a, const Link& b) { return rank(a) > rank(b); });
        return links;
    }

    WheelFinder& index_;
    const LockedPackage& package_;
    const WheelTarget& target_;
    Specifier version_;
};

// Unlike a file that may go into an image, a message shows no login at all, however harmless it looks.
std::string printable_url(const std::string& url) {
    const auto [scheme, rest] = split_once(url, "://");
    const auto at = split_once(rest, "/").first.rfind('@');
    return without_logins(at == std::string::npos || scheme.ends_with("ssh") ? url
                                                                             : scheme + "://" + rest.substr(at + 1));
}

// Names each package, and gives one pip command for all that can be built.
Error no_wheels(const std::vector<LockedPackage>& packages, const WheelTarget& target, const fs::path& file) {
    using Source = LockedPackage::Source;
    Strings lines;
    std::set<std::string> arguments;
    for (const auto& package : packages) {
        std::string why = "has only a source archive";
        if (package.source == Source::Files && !package.has_source_archive) {
            why = "has no wheel that fits, and no source archive";
        } else if (package.source == Source::Files) {
            arguments.insert(shell_word(package.name + "==" + package.version));
        } else if (package.location.empty()) {
            why = "is named by a URL";
            arguments.insert("-r " + shell_word(fs::proximate(file).string()));
        } else if (contains(package.location, "://")) {
            why = package.source == Source::Repository ? "comes from a repository" : "comes from a source archive";
            arguments.insert(shell_word(printable_url(package.location)));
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

}  // namespace

std::vector<Pin> pin_packages(const ResolveInputs& inputs, const Application& application,
                              const std::vector<LockedPackage>& packages, const WheelTarget& target,
                              const fs::path& file) {
    const auto hashes = listed_hashes(application);
    auto judged = packages;
    std::vector<std::optional<Pin>> chosen(packages.size());
    parallel_for_all(packages.size(), parallel_questions, [&](std::size_t i) {
        auto& package = judged[i];
        const WheelChooser chooser(inputs.wheels, package, target);
        if (!application.requirements || !package.files.empty() || package.source != LockedPackage::Source::Files) {
            chosen[i] = chooser.from_lock();
            return;
        }
        chosen[i] = chooser.from_index(hashes.contains(package.name) ? hashes.at(package.name) : std::set<Digest>());
        package.has_source_archive = !chosen[i] && chooser.has_source_archive();
    });

    std::vector<Pin> wheels;
    std::vector<LockedPackage> lacking;
    for (std::size_t i = 0; i < chosen.size(); ++i) {
        const auto& wheel = chosen[i];
        wheel ? wheels.push_back(*wheel) : lacking.push_back(judged[i]);
    }
    if (!lacking.empty()) throw no_wheels(lacking, target, file);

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

void check_complete(const ResolveInputs& inputs, const Application& application, const std::vector<Pin>& wheels,
                    const PythonTarget& target, const fs::path& file) {
    std::vector<std::vector<Requirement>> needs(wheels.size());
    parallel_for(wheels.size(), parallel_questions, [&](std::size_t i) {
        needs[i] = requirements_of({wheels[i].file}, inputs.wheels.metadata_of(wheels[i]));
    });
    std::map<std::string, std::size_t> numbers;
    for (std::size_t i = 0; i < wheels.size(); ++i) numbers[WheelName::parse(wheels[i].file).project] = i;

    std::set<std::string> listed;
    std::set<std::pair<std::string, std::string>> seen;  // packages, each with one of its extras
    std::vector<std::pair<std::string, std::string>> queue;
    const auto ask = [&](const Requirement& requirement) {
        auto extras = requirement.extras;
        extras.insert("");
        for (const auto& extra : extras) {
            if (numbers.contains(requirement.name) && seen.emplace(requirement.name, extra).second)
                queue.emplace_back(requirement.name, extra);
        }
    };
    for (const auto& dependency : application.requirements.value_or(PythonFile()).dependencies) {
        if (dependency.only_constrains) continue;
        listed.insert(dependency.requirement.name);
        ask(dependency.requirement);
    }

    std::set<std::string> lines;
    while (!queue.empty()) {
        const auto [name, extra] = queue.back();
        queue.pop_back();
        for (const auto& need : needs[numbers.at(name)]) {
            if (!marker_holds(need.marker, target, extra) || matches_any(need.name, application.skip_globs)) continue;
            if (!listed.contains(need.name)) lines.insert(fmt::format("{} requires {}", name, need.str()));
            ask(need);
        }
    }
    if (lines.empty()) return;
    throw Error("{} lacks packages that its own require", file.filename().string())
        .listing({lines.begin(), lines.end()})
        .hint("{}", compile_command(file))
        .usage();
}

}  // namespace cudalayer
