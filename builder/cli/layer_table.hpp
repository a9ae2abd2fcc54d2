#pragma once

#include "builder/stages/publish/delivery.hpp"
#include "layers/util/json_fwd.hpp"

namespace cudalayer {

// The layers with their sizes and reasons, and a line of totals. For a plan the outcomes are those to come.
std::string layer_table(const std::vector<LayerReport>& layers, bool plan);
Json layer_json(const std::vector<LayerReport>& layers);

}  // namespace cudalayer
