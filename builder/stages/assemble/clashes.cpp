#include "builder/stages/assemble/clashes.hpp"

#include "layers/config/linked_wheel.hpp"
#include "layers/python/dist_info.hpp"

namespace cudalayer {
namespace {

class Clashes {
public:
    // A later package wins.
    void add(const Pin& wheel, const InstalledFiles& files) {
        const auto name = WheelName::parse(wheel.file).project;
        for (const auto& file : files) {
            const auto clash = paths_.claim(name, file.path, file.crc);
            if (clash && clash->kind != PathTree::Clash::Kind::SameContent)
                clashes_[{clash->owner, name}].insert(clash->path);
        }
    }

    void report(Reporter& reporter) const {
        for (const auto& [owners, paths] : clashes_) {
            const auto more = paths.size() > 1 ? fmt::format(" and {} more", paths.size() - 1) : "";
            reporter.warning(fmt::format(
                "{0} and {1} both install {2}{3}, and those of {1} are kept; --skip {0} or --skip {1} leaves one out",
                owners.first, owners.second, paths.begin()->absolute(), more));
        }
    }

private:
    PathTree paths_;
    std::map<std::pair<std::string, std::string>, std::set<ImagePath>> clashes_;  // by the loser and the winner
};

}  // namespace

void report_clashes(const ImagePlan& image, const PlatformPlan& plan, const Site& site, const RecordBook& book,
                    Reporter& reporter) {
    if (plan.layers_of(Role::Packages).empty()) return;
    Clashes clashes;
    for (const auto& part : plan.packages()) clashes.add(part.wheel, book.installed_files(part));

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
