#include "builder/stages/audit/doctor.hpp"

#include "builder/cli/command.hpp"
#include "builder/cli/output.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

Json as_json(const Diagnosis& found) {
    Json json = {{"driver", nullptr},
                 {"gpus", found.gpus},
                 {"in_container", found.in_container},
                 {"container_support", found.container_support},
                 {"libraries", found.libraries},
                 {"problems", Json::array()}};
    if (!found.driver_path.empty()) {
        json["driver"] = {{"path", found.driver_path},
                          {"version", found.driver_version},
                          {"cuda", found.driver_cuda ? found.driver_cuda->str() : ""}};
    }
    for (const auto& [toolkit, runs] : found.toolkits) json["toolkits"][toolkit] = runs;
    for (const auto& each : found.problems) json["problems"].push_back({{"problem", each.problem}, {"fix", each.fix}});
    return json;
}

std::string as_text(const Diagnosis& found) {
    std::vector<Strings> rows = {
        {"driver",
         found.driver_path.empty() ? "none" : std::string(trim(found.driver_version + " at " + found.driver_path))}};
    if (found.driver_cuda) rows.push_back({"supports", "CUDA " + found.driver_cuda->str()});
    rows.push_back({"GPUs", std::to_string(found.gpus)});
    if (!found.in_container && !on_windows) {
        rows.push_back({"containers", found.container_support.empty()
                                          ? "no NVIDIA Container Toolkit and no CDI spec: they get no GPU"
                                          : join(found.container_support)});
    }
    std::map<std::string, Strings> toolkits;
    for (const auto& [toolkit, runs] : found.toolkits) toolkits[runs].push_back(toolkit);
    const bool runs_none = toolkits["yes"].empty() && toolkits["compatible"].empty();
    rows.push_back({"can run", runs_none ? "none of the CUDA versions that cudalayer knows" : join(toolkits["yes"])});
    if (!toolkits["compatible"].empty())
        rows.push_back({"", join(toolkits["compatible"]) + ", except for PTX that a program hands to the driver"});
    auto text = columns(rows);

    rows = {{"LIBRARY", "COPY THAT LOADS", "COPIES THAT IT HIDES"}};
    for (const auto& [name, paths] : found.libraries) {
        rows.push_back({name, paths[0], join(std::span(paths).subspan(1))});
    }
    text += found.libraries.empty() ? "\nthe loader finds no CUDA library\n\n" : "\n" + columns(rows) + "\n";
    for (const auto& each : found.problems)
        text += fmt::format("problem: {}\n  fix: {}\n", printable(each.problem), printable(each.fix));
    return text + (found.problems.empty() ? "no problem was found: the driver works\n"
                                          : "CUDA programs may not run here until that is fixed\n");
}

int doctor(const Invocation& run) {
    std::optional<fs::path> folder;
    if (run.arguments.has("FOLDER")) folder = full_path(typed_path(run.arguments.text("FOLDER")));
    const auto found = diagnose(run.services.catalogue, folder);
    print(run.wants_json() ? pretty(as_json(found)) : as_text(found));
    return found.problems.empty() ? 0 : 1;
}

}  // namespace

Command doctor_command() {
    return {"doctor",
            "Check this machine's or this container's driver and CUDA libraries",
            {{.name = "FOLDER", .help = "A folder that `install` made, to check as if its variables were set"}},
            {"cudalayer doctor", "cudalayer doctor ~/cuda"},
            doctor};
}

}  // namespace cudalayer
