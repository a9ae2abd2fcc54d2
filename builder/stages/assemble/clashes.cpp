#include "builder/stages/assemble/clashes.hpp"

#include <unordered_map>

#include "layers/config/linked_wheel.hpp"
#include "layers/python/dist_info.hpp"

namespace cudalayer {
namespace {

class Clashes {
public:
    // A later package wins.
    void add(const Pin& wheel, const InstalledFiles& files) {
        const auto owner = names_.size();
        names_.push_back(WheelName::parse(wheel.file).project);
        for (const auto& file : files) {
            const Holder holder{owner, file.crc};
            const auto [held, is_new] = holders_.emplace(std::hash<std::string>()(file.path.str()), holder);
            if (is_new) continue;
            if (held->second.crc != file.crc) paths_[{held->second.owner, owner}].push_back(file.path);
            held->second = holder;
        }
    }

    void report(Reporter& reporter) const {
        for (const auto& [owners, paths] : paths_) {
            const auto more = paths.size() > 1 ? fmt::format(" and {} more", paths.size() - 1) : "";
            reporter.warning(fmt::format(
                "{0} and {1} both install {2}{3}, and those of {1} are kept; --skip {0} or --skip {1} leaves one out",
                names_[owners.first], names_[owners.second], paths[0].absolute(), more));
        }
    }

private:
    struct Holder {
        std::size_t owner;
        std::uint32_t crc;
    };

    Strings names_;
    std::unordered_map<std::size_t, Holder> holders_;  // by a hash of the path, as there may be half a million
    std::map<std::pair<std::size_t, std::size_t>, std::vector<ImagePath>> paths_;
};

}  // namespace

void report_clashes(const ImagePlan& image, const PlatformPlan& plan, const RecordBook& book, Reporter& reporter) {
    if (plan.package_layers.empty()) return;
    Clashes clashes;
    for (const auto& part : plan.packages()) clashes.add(part.wheel, book.installed_files(part));

    const auto site = site_of(image, plan);
    const auto packages = site_packages(site.python.venv, site.python.version);
    for (const auto& known : known_parts(image, plan)) {
        if (!known.part.has_facts() || site.python.unlinked.contains(known.part.wheel.sha256)) continue;
        InstalledFiles links;
        for (const auto& [path, node] : linked_wheel(known, site.root))
            links.push_back({packages / path, crc_of(0, node.data)});
        clashes.add(known.part.wheel, links);
    }
    clashes.report(reporter);
}

}  // namespace cudalayer
