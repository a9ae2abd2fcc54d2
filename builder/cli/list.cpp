#include "builder/cli/command.hpp"
#include "builder/cli/output.hpp"
#include "layers/config/contents.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

int list_toolkits(const Invocation& run) {
    const auto& catalogue = run.services.catalogue;
    Json list = Json::array();
    std::vector<Strings> rows = {{"TOOLKIT", "RELEASE", "CUDNN", "OLDEST DRIVER", "PLATFORMS"}};
    for (const auto& series : catalogue.series()) {
        const auto& toolkit = catalogue.toolkit(series.str());
        std::set<std::string> platforms;
        for (const auto& component : toolkit.pins) {
            for (const auto& pin : component.second) platforms.insert(pin.first.str());
        }
        const auto cudnn = toolkit.versions.contains("cudnn") ? toolkit.versions.at("cudnn") : "";
        const auto driver = oldest_driver(toolkit.generation());
        list.push_back({{"toolkit", toolkit.name()},
                        {"release", toolkit.release.str()},
                        {"cudnn", cudnn},
                        {"driver", driver},
                        {"platforms", platforms}});
        rows.push_back({toolkit.name(), toolkit.release.str(), cudnn, driver, join(platforms)});
    }
    print(run.wants_json() ? pretty(list) : columns(rows));
    return 0;
}

int list(const Invocation& run) {
    if (!run.arguments.has("VERSION")) return list_toolkits(run);
    const auto& catalogue = run.services.catalogue;
    const auto& toolkit = catalogue.toolkit(run.arguments.text("VERSION"));
    const auto typed = run.arguments.has("platform") ? run.arguments.sourced("platform") : variable("CUDA_PLATFORM");
    const auto platform = typed.value.empty()
                              ? native_platform()
                              : with_context(typed.source, [&] { return Platform::parse(typed.value); });
    Json list = Json::array();
    std::vector<Strings> rows = {{"COMPONENT", "VERSION", "WHEEL", "GROUPS", "WHAT IT IS"}};
    for (const auto& component : catalogue.components()) {
        const auto* pin = toolkit.pin(component.source(), platform);
        if (pin == nullptr || (component.linux_only && platform.is_windows())) continue;
        Strings groups;
        for (const auto& [group, members] : catalogue.groups()) {
            if (group != "all" && contains(members, component.name)) groups.push_back(group);
        }
        const auto version = version_of(*pin).str();
        const bool sized = pin->size > 0 && component.generated_from.empty();
        list.push_back({{"name", component.name},
                        {"version", version},
                        {"wheel", *pin},
                        {"groups", groups},
                        {"summary", component.summary}});
        rows.push_back(
            {component.name, version, sized ? human_size(pin->size) : "", join(groups, ","), component.summary});
    }
    const auto remark = wrapped(
        "WHEEL is the size of the download. A layer is about as large, except nvrtc's: from CUDA 12.8 on "
        "it is half the size, because it leaves out a second build that nothing links.");
    print(run.wants_json() ? pretty(list) : columns(rows, "llr") + "\n" + remark);
    return 0;
}

}  // namespace

Command list_command() {
    return {"list",
            "List the toolkits, or one toolkit's components",
            {{.name = "VERSION", .help = "A toolkit such as 12.8", .offers = Option::Offers::Toolkits},
             platform_option("By default this machine's")},
            {"cudalayer list", "cudalayer list 12.8 --platform linux/arm64"},
            list};
}

}  // namespace cudalayer
