#pragma once

#include "builder/cli/command.hpp"
#include "builder/resolve/resolver.hpp"

namespace cudalayer {

// From the command line, a spec and a lock to the images that they ask for.

// What decides the components, and what else decides an image.
Options selection_options();
Options image_options();

// Lays the options over `request`. CUDA_COMPONENTS and CUDA_PLATFORM fill in what neither has.
void apply_options(const Arguments& arguments, Request& request);

struct Job {
    ImageSpec spec;
    std::optional<LockedImage> locked;  // from --lock

    LockedImage resolve(Services& services, Purpose purpose) const;
};

// The spec that the command line names; empty where it names a version or nothing.
fs::path spec_path(const Arguments& arguments);
// With --lock, refuses a lock that no longer fits its spec, its --for files or the options.
std::vector<Job> jobs_of(const Arguments& arguments);

}  // namespace cudalayer
