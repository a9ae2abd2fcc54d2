#pragma once

#include "builder/services/store/packages.hpp"
#include "builder/services/store/record_book.hpp"
#include "layers/rootfs/path_tree.hpp"

namespace cudalayer {

// What wheels hold is often known from a lock or the book. These read the wheels of which it is not.
struct WheelSources {
    Packages& wheels;
    RecordBook& book;
    std::size_t jobs;
};

// Gives every component facts that list its members.
void learn_members(ImagePlan& image, const WheelSources& sources);

// The files of each of these parts in its venv.
std::vector<InstalledFiles> files_of_packages(const std::vector<Part>& parts, const WheelSources& sources);

// Claims the files of each component whose members are known. Throws where two of them own one path.
void claim_components(const PlatformPlan& plan, const Findings& known, PathTree& paths);

}  // namespace cudalayer
