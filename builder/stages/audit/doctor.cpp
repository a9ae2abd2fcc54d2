#include "builder/stages/audit/doctor.hpp"

#include "builder/stages/install/folder.hpp"
#include "builder/stages/verify/host_system.hpp"
#include "builder/stages/verify/process_model.hpp"
#include "builder/stages/verify/verify.hpp"
#include "layers/os/dynamic_library.hpp"
#include "layers/os/system.hpp"
#include "layers/util/error.hpp"

namespace cudalayer {
namespace {

// By the number that cuInit returns.
Diagnosis::Problem init_problem(int status) {
    switch (status) {
        case 34:
            return {"the libcuda.so.1 that the loader picks is a stub",
                    "take its folder off LD_LIBRARY_PATH and the loader's cache"};
        case 100:
            return {"the driver sees no GPU",
                    "ask for one with --gpus or a nvidia.com/gpu limit, and check CUDA_VISIBLE_DEVICES"};
        case 803:
        case 804:
            return {"libcuda.so.1 does not match the kernel's module",
                    "remove cuda-compat from the image, or reboot after a driver upgrade"};
        default:
            return {fmt::format("the driver fails to start, with CUDA error {}", status), "run nvidia-smi on the host"};
    }
}

void ask_driver(Diagnosis& found) {
    std::optional<DynamicLibrary> driver;
    try {
        driver.emplace(on_windows ? "nvcuda.dll" : "libcuda.so.1");
    } catch (const Error& error) {
        found.problems.push_back({fmt::format("there is no driver ({})", error.what()),
                                  found.in_container ? "start the container with --gpus all or --device "
                                                       "nvidia.com/gpu=all, or give the pod a nvidia.com/gpu limit"
                                                     : "install NVIDIA's driver; building images needs none"});
        return;
    }
    found.driver_path = driver->path();
    if (const auto suffix = split_once(name_of(found.driver_path), ".so.").second; contains(suffix, "."))
        found.driver_version = suffix;
    const auto call = [&](const char* name, auto argument) {
        auto* function = driver->function<int(decltype(argument))>(name);
        return function != nullptr ? function(argument) : -1;
    };
    if (int version = 0; call("cuDriverGetVersion", &version) == 0)
        found.driver_cuda = Version::parse(fmt::format("{}.{}", version / 1000, version % 1000 / 10));
    if (const int status = call("cuInit", 0U); status != 0) return found.problems.push_back(init_problem(status));
    call("cuDeviceGetCount", &found.gpus);
}

Strings container_support(const FileView& files) {
    Strings paths;
    for (const auto& folder : program_folders()) {
        if (paths.empty() && files.exists(folder + "/nvidia-ctk")) paths.push_back(folder + "/nvidia-ctk");
    }
    for (const auto* folder : {"/etc/cdi", "/var/run/cdi"}) {
        for (const auto& name : files.list(folder)) {
            const auto spec = fmt::format("{}/{}", folder, name);
            if (contains(files.content(spec), "nvidia.com/gpu")) paths.push_back(spec);
        }
    }
    return paths;
}

// In the order in which the loader looks, for a program with no RPATH of its own.
std::map<std::string, Strings> find_libraries(const Survey& survey) {
    ProcessModel::Bound bound;
    const ProcessModel process(survey, bound);
    std::map<std::string, Strings> copies;
    for (const auto& folder : survey.loader.folders()) {
        for (const auto& name : survey.system.list(folder)) {
            if (!survey.rules.is_cuda(name) || !contains(name, ".so.")) continue;
            if (auto paths = process.copies(name); !paths.empty()) copies[name] = std::move(paths);
        }
    }
    // A soname's longer twin is the same file.
    for (auto each = copies.begin(); each != copies.end(); ++each) {
        for (auto next = std::next(each); next != copies.end() && next->first.starts_with(each->first + ".");)
            next = copies.erase(next);
    }
    return copies;
}

// In the order of PATH. A program's own folder, and that of Windows, would come before.
std::map<std::string, Strings> find_dlls(const LoadRules& rules, const std::optional<fs::path>& installed) {
    auto folders = program_folders();
    if (installed) folders.insert(folders.begin(), (*installed / "bin").string());
    std::map<std::string, Strings> copies;
    for (const auto& folder : folders) {
        for (const auto& name : HostFiles().list(folder)) {
            const auto path = (full_path(folder) / name).string();
            if (matches_any(lower(name), rules.dlls) && !contains(copies[lower(name)], path))
                copies[lower(name)].push_back(path);
        }
    }
    return copies;
}

// Where there are several runtimes, one that the driver runs is enough.
void check_runtime(Diagnosis& found) {
    // The generation has two digits in libcudart.so.11.0, cudart64_110.dll and cudart64_12.dll alike.
    const std::string stem = on_windows ? "cudart64_" : "libcudart.so.";
    const auto runtime = found.libraries.lower_bound(stem);
    if (runtime == found.libraries.end() || !runtime->first.starts_with(stem) || !found.driver_cuda) return;
    const auto needed = parse_number(runtime->first.substr(stem.size(), 2)).value_or(0);
    if (needed <= found.driver_cuda->part(0)) return;
    found.problems.push_back(
        {fmt::format("{} needs a driver for CUDA {}, but this one is for {}", runtime->second[0], needed,
                     found.driver_cuda->str()),
         fmt::format("upgrade the host's driver{}, or use CUDA {}",
                     oldest_driver(needed).empty() ? "" : " to " + oldest_driver(needed), found.driver_cuda->part(0))});
}

}  // namespace

Diagnosis diagnose(const Catalogue& catalogue, const std::optional<fs::path>& folder) {
    const LoadRules rules(catalogue);
    const auto platform = folder ? read_contents(*folder).platform : native_platform();

    Diagnosis found;
    found.in_container = !on_windows && (fs::exists("/.dockerenv") || fs::exists("/run/.containerenv") ||
                                         !environment("KUBERNETES_SERVICE_HOST").empty());
    ask_driver(found);
    if (on_windows) {
        found.libraries = find_dlls(rules, folder);
    } else {
        HostSystem system(rules);
        if (folder) system.use_folder(*folder, platform, {});
        found.container_support = container_support(system);
        found.libraries = find_libraries(Survey(system, rules));
    }
    check_runtime(found);
    for (const auto& finding : folder ? verify_folder(rules, *folder).findings : std::vector<Finding>()) {
        if (!finding.is_note) found.problems.push_back({finding.problem, finding.fix});
    }
    for (const auto& series : catalogue.series()) {
        const auto& most = found.driver_cuda;
        found.toolkits.emplace_back(series.str(), !most || series.part(0) > most->part(0) ? "no"
                                                  : series > *most                        ? "compatible"
                                                                                          : "yes");
    }
    return found;
}

}  // namespace cudalayer
