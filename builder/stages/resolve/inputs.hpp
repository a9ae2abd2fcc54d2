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
};

}  // namespace cudalayer
