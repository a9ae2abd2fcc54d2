#include "builder/stages/resolve/completeness.hpp"

#include "builder/model/project/pinned_requirements.hpp"
#include "builder/model/project/python_choice.hpp"
#include "builder/stages/resolve/python_graph.hpp"
#include "layers/util/task.hpp"

namespace cudalayer {
namespace {

constexpr std::size_t parallel_readings = 8;

// A package, with one of its extras or none.
using Asked = std::pair<std::string, std::string>;

struct WheelNeeds {
    Strings requirements;
    std::optional<VersionRange> later_pythons;  // those that it is for, where the target's is too old
};

// Like uv, this overlooks an upper bound, since most of those were set before that Python existed.
std::optional<VersionRange> later_pythons_of(const Pin& wheel, const std::string& metadata, const PythonTarget& target,
                                             Reporter& reporter) {
    const auto stated = join(metadata_field(metadata, "Requires-Python"));
    VersionRange pythons;
    try {
        pythons = VersionRange::parse(stated);
    } catch (const Error&) {
        return std::nullopt;  // installers too pass over one that is malformed
    }
    if (pythons.allows_python(target)) return std::nullopt;

    const auto versions = pythons.telling_versions();
    const auto is_older_and_allowed = [&](const Version& version) {
        return version < Version::parse(target.full_version()) && pythons.allows(version);
    };
    if (std::none_of(versions.begin(), versions.end(), is_older_and_allowed)) return pythons;
    reporter.warning(fmt::format("{} is for Python {}, and is installed for {} all the same, as uv does", wheel.file,
                                 pythons.str(), target.version()));
    return std::nullopt;
}

WheelNeeds read_needs(const ResolveInputs& inputs, const Pin& wheel, const std::string& extra,
                      const PythonTarget& target) {
    const auto metadata = inputs.wheels.metadata_of(wheel);
    WheelNeeds needs;
    if (extra.empty()) needs.later_pythons = later_pythons_of(wheel, metadata, target, inputs.reporter);
    for (const auto& need : requirements_of({wheel.file}, metadata)) {
        if (marker_holds(need.marker, target, extra)) needs.requirements.push_back(need.str());
    }
    return needs;
}

class CompletenessCheck {
public:
    CompletenessCheck(const ResolveInputs& inputs, const Application& application, const std::vector<Pin>& wheels,
                      const PythonTarget& target, const PlatformPlan& plan)
        : inputs_(inputs), application_(application), target_(target) {
        for (const auto& layer : plan.components()) {
            if (!layer.is_linked) added_.insert(WheelName::parse(layer.part().wheel.file).project);
        }
        for (const auto& wheel : wheels) wheels_[WheelName::parse(wheel.file).project] = wheel;
        listed_.insert(application.left_out.begin(), application.left_out.end());
        for (const auto& member : application.members) listed_.insert(member.name);
        for (const auto& package : application.lock.packages) {
            listed_.insert(package.name);
            ask({.name = package.name});
        }
        for (const auto& dependency : application.requirements.value_or(PythonFile()).dependencies) {
            if (!dependency.only_constrains) ask(dependency.requirement);
        }
        for (const auto& image : inputs.book.earlier_images()) vouch_for(image);
    }

    void run(Lookups& lookups) {
        while (!queue_.empty()) {
            const auto round = std::exchange(queue_, {});
            std::vector<WheelNeeds> needs(round.size());
            parallel_for_all(round.size(), parallel_readings, [&](std::size_t i) {
                if (is_vouched_for(round[i])) return;
                const auto known = inputs_.book.needs(key_of(round[i]));
                needs[i] = known ? WheelNeeds{*known}
                                 : read_needs(inputs_, wheels_.at(round[i].first), round[i].second, target_);
            });
            for (std::size_t i = 0; i < round.size(); ++i) {
                if (!is_vouched_for(round[i])) lookups.needs[key_of(round[i])] = needs[i].requirements;
                take_in(round[i].first, needs[i]);
            }
        }
        refuse_faults();
    }

private:
    // An earlier image was complete. While none of its packages has left, its wheels still have all that they need, and
    // need not be read, which on a bare index would take their whole download.
    void vouch_for(const RecordBook::EarlierImage& image) {
        const auto is_still_there = [&](const Pin& wheel) {
            const auto project = WheelName::parse(wheel.file).project;
            return listed_.contains(project) || added_.contains(project) ||
                   matches_any(project, application_.skip_globs);
        };
        const bool has_same_python = image.python == target_.version() || image.python == target_.python;
        if (!has_same_python || !std::ranges::all_of(image.wheels, is_still_there)) return;
        for (const auto& wheel : image.wheels) vouched_.insert(wheel.sha256);
    }

    bool is_vouched_for(const Asked& asked) const {
        return asked.second.empty() && vouched_.contains(wheels_.at(asked.first).sha256);
    }

    Digest key_of(const Asked& asked) const {
        return Digest::of(fmt::format("{} {} {} {}", wheels_.at(asked.first).sha256.hex(), asked.second,
                                      target_.platform.str(), target_.version()));
    }

    void ask(const Requirement& requirement) {
        auto extras = requirement.extras;
        extras.insert("");
        for (const auto& extra : extras) {
            if (wheels_.contains(requirement.name) && seen_.emplace(requirement.name, extra).second)
                queue_.emplace_back(requirement.name, extra);
        }
    }

    void take_in(const std::string& name, const WheelNeeds& needs) {
        if (needs.later_pythons) {
            for_other_pythons_.insert(
                fmt::format("{} needs Python {}", wheels_.at(name).file, needs.later_pythons->str()));
            newest_needed_ = std::max(newest_needed_, Version::parse(python_to_use(*needs.later_pythons)));
        }
        for (const auto& line : needs.requirements) {
            const auto need = Requirement::parse(line);
            if (matches_any(need.name, application_.skip_globs)) continue;
            if (!listed_.contains(need.name)) lacking_.insert(fmt::format("{} requires {}", name, line));
            ask(need);
        }
    }

    void refuse_faults() const {
        Strings faults;
        if (!for_other_pythons_.empty()) faults.push_back("has wheels that are not for Python " + target_.version());
        if (!lacking_.empty()) faults.emplace_back("lacks packages that its own require");
        if (faults.empty()) return;
        Strings lines(for_other_pythons_.begin(), for_other_pythons_.end());
        lines.insert(lines.end(), lacking_.begin(), lacking_.end());
        throw Error("{} {}", application_.file.filename().string(), join(faults, ", and "))
            .listing(lines)
            .hint("{}",
                  lacking_.empty()
                      ? fmt::format("choose a base such as python:{}-slim, or pin older releases", newest_needed_.str())
                      : compile_command(application_.requirements.value_or(PythonFile()), application_.file, target_))
            .usage();
    }

    const ResolveInputs& inputs_;
    const Application& application_;
    const PythonTarget& target_;
    std::map<std::string, Pin> wheels_;
    std::set<std::string> listed_;
    std::set<std::string> added_;  // by --components
    std::set<Digest> vouched_;
    std::set<Asked> seen_;
    std::vector<Asked> queue_;
    std::set<std::string> lacking_;
    std::set<std::string> for_other_pythons_;
    Version newest_needed_;
};

}  // namespace

void check_complete(const ResolveInputs& inputs, const Application& application, const std::vector<Pin>& wheels,
                    const PythonTarget& target, PlatformPlan& plan) {
    CompletenessCheck(inputs, application, wheels, target, plan).run(plan.lookups);
}

}  // namespace cudalayer
