#include "layers/pack/path_owners.hpp"

#include "layers/util/error.hpp"

namespace cudalayer {

void PathOwners::claim(const std::string& owner, const std::vector<ImagePath>& paths) {
    for (const auto& path : paths) {
        auto clash = files_.lower_bound(path.str() + "/");
        if (clash != files_.end() && !clash->first.starts_with(path.str() + "/")) clash = files_.end();
        for (auto above = path; clash == files_.end() && !above.is_root(); above = above.parent())
            clash = files_.find(above.str());
        if (clash != files_.end()) {
            throw Error("{} and {} both own {}", owners_[clash->second], owner, std::min(path.str(), clash->first))
                .hint("leave one of them out, or choose versions that belong together");
        }
    }
    for (const auto& path : paths) files_.emplace(path.str(), owners_.size());
    owners_.push_back(owner);
}

}  // namespace cudalayer
