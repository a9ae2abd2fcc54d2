#pragma once

#include "builder/model/spec/catalogue.hpp"
#include "builder/services/index/wheel_finder.hpp"
#include "builder/services/source/base_reader.hpp"

namespace cudalayer {

// All that resolving may ask.
struct ResolveInputs {
    const Catalogue& catalogue;
    WheelFinder& wheels;
    BaseReader& bases;
    const RecordBook& book;
    Reporter& reporter;
    // From the cudalayer.lock beside a project or a spec. Its pins stay where they still fit.
    const ImagePlan* followed = nullptr;

    // Null where it has no such platform.
    const PlatformPlan* followed_for(const Platform& platform) const {
        if (followed == nullptr) return nullptr;
        const auto found = std::ranges::find(followed->platforms, platform, &PlatformPlan::platform);
        return found == followed->platforms.end() ? nullptr : &*found;
    }
};

}  // namespace cudalayer
