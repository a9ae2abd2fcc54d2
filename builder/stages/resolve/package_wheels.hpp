#pragma once

#include "builder/model/project/application.hpp"
#include "builder/stages/resolve/unhashed_files.hpp"

namespace cudalayer {

struct WheelTarget {
    PythonTarget python;
    std::uint64_t glibc = 0;  // the N of the base's 2.N
};

// The wheel of each package, in their order, with its size. One error names all that have none, with the command that
// builds them. A size stays 0 only where nothing may be fetched.
std::vector<Pin> pin_packages(const ResolveInputs& inputs, const Application& application,
                              const std::vector<LockedPackage>& packages, const WheelTarget& target,
                              UnhashedFiles& unhashed);

// Among the files that a lock names, the one that an installer would take. Null where none fits.
const LockedFile* best_file(const LockedPackage& package, const WheelTarget& target);

}  // namespace cudalayer
