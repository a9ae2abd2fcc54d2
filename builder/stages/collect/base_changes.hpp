#pragma once

#include "builder/stages/compose/image_tree.hpp"

namespace cudalayer {

// What an image changes in its base's own files. The layer lies right on the base.
struct BaseChanges {
    std::set<ImagePath> removed;  // each with all that it holds
    Tree files;                   // the layer; empty where nothing changes

    bool removes(const ImagePath& path) const;
};

// Removes from the base's venv each of `projects`, which the image installs there anew, as pip would uninstall it.
// Gives what the base has in a writable folder its new owner and mode.
BaseChanges base_changes(const ImagePlan& image, const PlatformPlan& plan, const std::set<std::string>& projects,
                         ImageTree& tree, BaseReader& bases);

}  // namespace cudalayer
