#pragma once

#include "builder/stages/compose/image_tree.hpp"

namespace cudalayer {

// What an image changes in its base's own files. The layer lies right on the base.
struct BaseChanges {
    std::set<ImagePath> removed;  // each with all that it holds
    Tree files;                   // the layer; empty where nothing changes

    bool removes(const ImagePath& path) const;
};

// What an image installs in its venv.
struct VenvContents {
    std::set<std::string> projects;
    std::map<ImagePath, ImagePath> editable;  // by its .pth file, the folder of each project that is editable
};

// Removes the base's version of each project that is `installed` anew: from the venv as pip would uninstall it, and of
// an editable one its code too. Gives what the base has in a writable folder its new owner and mode.
BaseChanges base_changes(const ImagePlan& image, const PlatformPlan& plan, const VenvContents& installed,
                         ImageTree& tree, BaseReader& bases);

}  // namespace cudalayer
