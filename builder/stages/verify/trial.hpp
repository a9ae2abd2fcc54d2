#pragma once

#include "builder/stages/verify/process_model.hpp"

namespace cudalayer {

// A copy in site-packages that the loader does not find, so that something must load it by its path first.
struct NeededPreload {
    ImagePath user;  // the file that needs it; the root where no file does
    ImagePath copy;
    std::string condition;  // what the application must do for a framework to load it; empty where none is known to
};

// What came of loading, in the model, CUDA's libraries and every file that needs them.
struct Trial {
    std::vector<Fault> faults;
    std::vector<NeededPreload> needed_preloads;
    std::size_t users = 0;  // the files that were loaded because they need CUDA
};

Trial try_loading(const Survey& survey);

}  // namespace cudalayer
