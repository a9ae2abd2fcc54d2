#pragma once

#include <algorithm>
#include <set>

#include "layers/util/node.hpp"

namespace cudalayer {

// The folders of --writable. They and all that they hold belong to the image's user and to group 0, which is the only
// group that OpenShift's arbitrary users share.
struct Writable {
    std::uint64_t owner = 0;
    std::set<ImagePath> folders;  // with their links followed

    bool covers(const ImagePath& path) const {
        return std::any_of(folders.begin(), folders.end(),
                           [&](const ImagePath& folder) { return path == folder || path.is_below(folder); });
    }

    // Only the folders that lie in `tree` or hold it, so that a layer does not change with the others.
    Writable reaching_into(const ImagePath& tree) const {
        auto nearby = *this;
        std::erase_if(nearby.folders, [&](const ImagePath& each) {
            return each != tree && !each.is_below(tree) && !tree.is_below(each);
        });
        return nearby;
    }

    // As `chown OWNER:0` and `chmod u+rwX,g+u` would leave the node, if it is covered.
    void apply(const ImagePath& path, Node& node) const {
        if (!covers(path)) return;
        node.uid = owner;
        node.gid = 0;
        constexpr std::uint32_t set_ids = 06000;
        node.mode = node.is_folder() ? node.mode | 0700U : (node.mode & ~set_ids) | 0600U;
        node.mode |= (node.mode & 0700U) >> 3U;
    }
};

}  // namespace cudalayer
