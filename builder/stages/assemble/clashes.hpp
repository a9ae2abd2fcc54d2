#pragma once

#include "builder/services/store/record_book.hpp"

namespace cudalayer {

// Warns of each two wheels that install different bytes at one path. It sees those that were packed on this machine.
void report_clashes(const ImagePlan& image, const PlatformPlan& plan, const Site& site, const RecordBook& book,
                    Reporter& reporter);

}  // namespace cudalayer
