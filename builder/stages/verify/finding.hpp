#pragma once

#include "layers/oci/platform.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

// From best to worst.
enum class Loadability { WillLoad, Depends, WillNotLoad };

struct Finding {
    std::string code;
    std::string problem;
    std::string fix;
    bool is_note = false;  // it does not fail the gate

    Loadability loadability() const;
};

// In the order of docs/errors.md.
Strings finding_codes();

struct Verdict {
    Platform platform;
    std::size_t libraries = 0;  // of CUDA's, that were checked
    std::size_t users = 0;      // the other files that were checked, since they need those
    std::vector<Finding> findings;

    Loadability loadability() const;
};

}  // namespace cudalayer
