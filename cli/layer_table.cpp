#include "cli/layer_table.hpp"

#include "cli/output.hpp"
#include "layers/base/json.hpp"

namespace cudalayer {

std::string layer_table(const std::vector<LayerReport>& layers, bool plan) {
    std::vector<Strings> rows;
    std::uint64_t size = 0;
    std::uint64_t transferred = 0;
    std::uint64_t download = 0;
    std::string at_least;
    for (const auto& report : layers) {
        const auto& info = report.layer->info();
        const auto own_size = report.layer->size();
        const auto* to_come = !report.is_transferred      ? "there already"
                              : report.download.is_needed ? "to download"
                                                          : "at hand";
        const auto shown = own_size == 0 ? "?" : (info.record ? "" : "~") + human_size(own_size);
        rows.push_back({info.label, shown, info.record ? info.record->blob.digest.brief() : "",
                        plan ? to_come : report.outcome, info.reason});
        size += own_size;
        transferred += report.is_transferred ? own_size : 0;
        download += report.download.bytes;
        if (own_size == 0) at_least = "at least ";
    }
    const auto totals = plan ? fmt::format("  {0}{1} in all; {0}{2} to download, {0}{3} to transfer\n", at_least,
                                           human_size(size), human_size(download), human_size(transferred))
                             : fmt::format("  {} in all; {} transferred, {} reused\n", human_size(size),
                                           human_size(transferred), human_size(size - transferred));
    return columns(rows, "lr", "  ") + totals;
}

Json layer_json(const std::vector<LayerReport>& layers) {
    Json list = Json::array();
    for (const auto& report : layers) {
        const auto& info = report.layer->info();
        list.push_back({{"platform", info.platform.str()},
                        {"name", info.label},
                        {"why", info.reason},
                        {"digest", info.record ? Json(info.record->blob.digest) : Json()},
                        {"size", report.layer->size() > 0 ? Json(report.layer->size()) : Json()},
                        {"download", report.download.is_needed},
                        {"transfer", report.is_transferred}});
    }
    return list;
}

}  // namespace cudalayer
