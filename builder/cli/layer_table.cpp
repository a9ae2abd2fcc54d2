#include "builder/cli/layer_table.hpp"

#include "builder/cli/output.hpp"
#include "layers/base/json.hpp"

namespace cudalayer {

std::string layer_table(const std::vector<LayerReport>& layers, bool plan) {
    std::vector<Strings> rows;
    std::uint64_t size = 0;
    std::uint64_t transferred = 0;
    std::uint64_t download = 0;
    std::string at_least;
    for (const auto& layer : layers) {
        const auto* to_come = !layer.transferred ? "there already" : layer.download > 0 ? "to download" : "at hand";
        const auto shown = layer.id ? human_size(layer.size) : layer.size > 0 ? "~" + human_size(layer.size) : "?";
        rows.push_back({layer.label, shown, layer.id ? layer.id->digest.brief() : "", plan ? to_come : layer.outcome,
                        layer.reason});
        size += layer.size;
        transferred += layer.transferred ? layer.size : 0;
        download += layer.download > 1 ? layer.download : 0;
        if (layer.size == 0) at_least = "at least ";
    }
    const auto totals = plan ? fmt::format("  {0}{1} in all; {0}{2} to download, {0}{3} to transfer\n", at_least,
                                           human_size(size), human_size(download), human_size(transferred))
                             : fmt::format("  {} in all; {} transferred, {} reused\n", human_size(size),
                                           human_size(transferred), human_size(size - transferred));
    return columns(rows, "lr", "  ") + totals;
}

Json layer_json(const std::vector<LayerReport>& layers) {
    Json list = Json::array();
    for (const auto& layer : layers) {
        list.push_back({{"platform", layer.platform.str()},
                        {"name", layer.label},
                        {"why", layer.reason},
                        {"digest", layer.id ? Json(layer.id->digest) : Json()},
                        {"size", layer.size > 0 ? Json(layer.size) : Json()},
                        {"download", layer.download > 0},
                        {"transfer", layer.transferred}});
    }
    return list;
}

}  // namespace cudalayer
