#include "builder/cli/layer_table.hpp"

#include "builder/cli/output.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {

namespace {

// Beyond this, the layers of a group share a row.
constexpr std::size_t max_plain_rows = 24;

std::string outcome_word(LayerOutcome outcome) {
    switch (outcome) {
        case LayerOutcome::Reused:
            return "reused";
        case LayerOutcome::Mounted:
            return "mounted";
        case LayerOutcome::Pushed:
            return "pushed";
        case LayerOutcome::Written:
            return "written";
        case LayerOutcome::Loaded:
            return "loaded";
    }
    return "";
}

std::string planned_state(const LayerReport& report) {
    if (!report.is_transferred) return "there already";
    return report.download.is_needed ? "to download" : "at hand";
}

Strings row_of(std::span<const LayerReport> reports, bool plan) {
    std::uint64_t size = 0;
    bool is_exact = true;
    std::map<std::string, std::size_t> outcomes;
    for (const auto& report : reports) {
        ++outcomes[plan ? planned_state(report) : outcome_word(report.outcome)];
        size += report.layer->size();
        is_exact = is_exact && report.layer->info().record;
    }
    const auto shown = size == 0 ? "unknown" : (is_exact ? "" : "about ") + human_size(size);
    const auto& info = reports[0].layer->info();
    if (reports.size() == 1)
        return {info.label, shown, info.record ? info.record->blob.digest.brief() : "", outcomes.begin()->first,
                info.reason};

    Strings counts;
    for (const auto& [outcome, count] : outcomes)
        counts.push_back(outcomes.size() == 1 ? outcome : fmt::format("{} {}", count, outcome));
    return {info.group, shown, fmt::format("{} layers", reports.size()), join(counts), ""};
}

std::vector<Strings> rows_of(std::span<const LayerReport> layers, bool plan) {
    const bool merges = layers.size() > max_plain_rows;
    std::vector<Strings> rows = {{"LAYER", "SIZE", "DIGEST", "STATE", "WHY"}};
    while (!layers.empty()) {
        const auto& group = layers[0].layer->info().group;
        std::size_t count = 1;
        while (merges && !group.empty() && count < layers.size() && layers[count].layer->info().group == group) ++count;
        rows.push_back(row_of(layers.first(count), plan));
        layers = layers.subspan(count);
    }
    return rows;
}

}  // namespace

std::string layer_table(const std::vector<LayerReport>& layers, bool plan) {
    std::uint64_t size = 0;
    std::uint64_t transferred = 0;
    std::uint64_t download = 0;
    std::string at_least;
    for (const auto& report : layers) {
        const auto own_size = report.layer->size();
        size += own_size;
        transferred += report.is_transferred ? own_size : 0;
        download += report.download.bytes;
        if (own_size == 0) at_least = "at least ";
    }
    const auto totals = plan ? fmt::format("  {0}{1} in all; {0}{2} to download, {0}{3} to transfer\n", at_least,
                                           human_size(size), human_size(download), human_size(transferred))
                             : fmt::format("  {} in all; {} transferred, {} reused\n", human_size(size),
                                           human_size(transferred), human_size(size - transferred));
    return columns(rows_of(layers, plan), "lr", "  ") + totals;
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
