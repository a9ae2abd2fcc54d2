#pragma once

#include "builder/model/lock/plan.hpp"
#include "builder/model/spec/catalogue.hpp"

namespace cudalayer {

// The date of SOURCE_DATE_EPOCH; empty where that is not set.
std::string source_date();

// A tag that no other request gets.
std::string default_tag(const Catalogue& catalogue, const ImagePlan& image);

}  // namespace cudalayer
