#pragma once

#include "builder/stages/resolve/inputs.hpp"

namespace cudalayer {

// Pins the wheels that a lock or an index gives no hash for, as PyTorch's index often does not. Only its place says
// which file such a wheel is, so no other server is asked. Any thread may use it.
class UnhashedFiles {
public:
    // `plan` gets the pins, and is not to be read meanwhile.
    UnhashedFiles(const ResolveInputs& inputs, PlatformPlan& plan) : inputs_(inputs), plan_(plan) {}

    Pin pin(const LockedFile& file);
    // For a line of a requirements file, whose index gives no hash.
    Pin pin(const Link& link);

    // Names those that no cudalayer.lock pins.
    void report() const;

private:
    std::optional<Pin> from_folders(const LockedFile& file);

    const ResolveInputs& inputs_;
    PlatformPlan& plan_;
    std::mutex mutex_;
    std::set<std::string> unpinned_;
};

// What tells the place of a file with no hash from every other. It holds no login and no signature.
std::string place_of(const LockedFile& file);

}  // namespace cudalayer
