#include "builder/cli/command.hpp"
#include "builder/cli/output.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

std::string description_of(const std::string& kind) {
    const std::map<std::string, std::string> descriptions = {
        {Store::folder_name(Note::Facts), "lists of what wheels and bases hold"},
        {"files", "wheels, Debian packages and bases' layers"},
        {Store::folder_name(Note::Manifests), "manifests of bases"},
        {Store::folder_name(Note::Metadata), "requirements of Python packages"},
        {Store::folder_name(Note::Pages), "index pages, for --offline"},
        {Store::folder_name(Note::BlobRepositories), "which repositories have a layer"},
        {Store::folder_name(Note::Records), "digests of layers that were packed"},
        {Store::folder_name(Note::Tags), "what bases' tags named"}};
    return descriptions.contains(kind) ? descriptions.at(kind) : kind;
}

int cache(const Invocation& run) {
    auto& store = run.services.store;
    const auto action = lower(trim(run.arguments.text("ACTION")));
    if (action == "prune") {
        const auto days = run.arguments.has("all") ? 0 : run.arguments.number("days", 30, 0, 36500);
        const auto removed = store.prune(std::chrono::hours(24 * days));
        print(run.wants_json() ? pretty({{"files", removed.files}, {"bytes", removed.bytes}})
                               : fmt::format("removed {} files, {}\n", removed.files, human_size(removed.bytes)));
        return 0;
    }
    if (action != "info") throw Error("unknown action '{}'", action).hint("choose info or prune").usage();
    Json kinds = Json::object();
    std::vector<Strings> rows = {{"WHAT", "FILES", "SIZE"}};
    std::uint64_t total = 0;
    for (const auto& [kind, usage] : store.usage()) {
        kinds[kind] = {{"files", usage.files}, {"bytes", usage.bytes}};
        rows.push_back({description_of(kind), std::to_string(usage.files), human_size(usage.bytes)});
        total += usage.bytes;
    }
    print(run.wants_json() ? pretty({{"folder", store.root().string()}, {"bytes", total}, {"kinds", kinds}})
                           : fmt::format("{}: {}\n{}", store.root().string(), human_size(total),
                                         kinds.empty() ? "" : columns(rows, "lrr", "  ")));
    return 0;
}

}  // namespace

Command cache_command() {
    return {"cache",
            "Show or prune the cache",
            {{.name = "ACTION", .help = "info or prune", .required = true, .choices = {"info", "prune"}},
             {"days", "N", "Prune what was not used for this many days; by default 30"},
             {"all", "", "Prune everything"}},
            {"cudalayer cache info", "cudalayer cache prune --days 7"},
            cache};
}

}  // namespace cudalayer
