#include "builder/stages/verify/hazards.hpp"

#include "builder/stages/verify/explain.hpp"

namespace cudalayer {
namespace {

Strings copies_on_path(const Survey& survey, const std::string& name) {
    ProcessModel::Bound bound;
    return ProcessModel(survey, bound).copies(name);
}

// Those of a package's own requirements that are NVIDIA's, also where it asks for them as another package's extra.
std::vector<Requirement> nvidia_requirements(const Survey& survey, const InstalledPackage& package) {
    std::vector<Requirement> found;
    std::set<std::string> seen;
    for (auto pending = survey.python.needs(package); !pending.empty();) {
        const auto requirement = pending.back();
        pending.pop_back();
        if (!seen.insert(requirement.str()).second) continue;
        if (survey.rules.catalogue.project(requirement.name)) found.push_back(requirement);
        const auto* other = survey.python.find(package.folder, requirement.name);
        for (const auto& extra : other != nullptr ? requirement.extras : std::set<std::string>()) {
            for (const auto& more : survey.python.needs(*other, extra)) pending.push_back(more);
        }
    }
    return found;
}

void check_wheels(const Survey& survey, const InstalledPackage& package, std::vector<Finding>& findings) {
    // What NVIDIA's own wheels need is judged by their libraries, and a package that will not load is told of once.
    const auto names_it = [&](const Finding& finding) {
        return finding.package == package.label() && finding.loadability() == Loadability::WillNotLoad;
    };
    if (survey.rules.catalogue.project(package.name) || std::any_of(findings.begin(), findings.end(), names_it)) return;
    std::set<std::string> unmet;
    for (const auto& requirement : nvidia_requirements(survey, package)) {
        const auto* installed = survey.python.find(package.folder, requirement.name);
        if (installed != nullptr && requirement.specifier.allows(installed->version)) continue;
        unmet.insert(fmt::format("{} ({} is installed)", requirement.str(),
                                 installed != nullptr ? installed->version.str() : "none"));
    }
    if (unmet.empty()) return;
    findings.push_back({FindingCode::WrongWheel, fmt::format("{} requires {}", package.label(), abridged_list(unmet)),
                        fmt::format("install those, or build on `cudalayer build --for {}=={}`", package.name,
                                    package.version.str())});
}

void note_system_libraries(const Survey& survey, const InstalledPackage& package, std::vector<Finding>& findings) {
    const auto is_told = [&](const std::string& name) {
        return std::any_of(findings.begin(), findings.end(), [&](const Finding& each) { return each.library == name; });
    };
    std::set<std::string> libraries;
    std::set<std::string> debian_packages;
    for (const auto& file : package.binaries) {
        const auto* binary = survey.may_fail(file) ? nullptr : survey.system.binary(file.str());
        for (const auto& name : binary != nullptr ? binary->elf.needed : Strings()) {
            const auto debian_package = survey.rules.debian_package_with(name);
            if (debian_package.empty() || survey.named.contains(name) || !copies_on_path(survey, name).empty() ||
                is_told(name))
                continue;
            libraries.insert(name);
            debian_packages.insert(debian_package);
        }
    }
    if (libraries.empty()) return;
    findings.push_back(
        {FindingCode::SystemLibrary,
         fmt::format("{} needs {} from the system", package.label(), abridged_list(libraries)),
         fmt::format("use a base that has them; on Debian, `apt-get install {}`", join(debian_packages, " ")), true});
}

bool has_c_compiler(const System& system) {
    const auto is_there = [&](const std::string& name) { return !system.find_program(name).empty(); };
    return !system.launch.variable("CC").empty() || is_there("gcc") || is_there("clang");
}

}  // namespace

void check_copies(const Survey& survey, std::vector<Finding>& findings) {
    std::map<std::string, ImagePath> first_copies;
    std::set<std::pair<ImagePath, ImagePath>> told;
    std::map<std::uint64_t, ImagePath> generations;
    for (const auto& path : survey.cuda_libraries) {
        const auto* binary = survey.system.binary(path.str());
        if (!survey.binaries.contains(binary) || !survey.rules.is_cuda(binary->elf.soname)) continue;
        const auto& soname = binary->elf.soname;
        if (survey.rules.generation_of(soname) != 0) generations.emplace(survey.rules.generation_of(soname), path);

        const auto& other = first_copies.emplace(soname, path).first->second;
        if (other.parent() == path.parent() || survey.system.binary(other.str()) == binary) continue;
        if (!told.emplace(other.parent(), path.parent()).second) continue;
        findings.push_back(
            {FindingCode::SecondCopy,
             fmt::format("{} is in both {} and {}", soname, other.parent().absolute(), path.parent().absolute()),
             "keep one: with `cudalayer build --for PACKAGE`, pip and uv use the image's copy"});
    }
    if (generations.size() < 2) return;
    const auto& [low, high] = std::pair(*generations.begin(), *generations.rbegin());
    findings.push_back(
        {FindingCode::MixedGenerations,
         fmt::format("{} is CUDA {}, but {} is CUDA {}", low.second.absolute(), low.first, high.second.absolute(),
                     high.first),
         "keep one generation; cuDNN, NCCL and others have one soname in both, so the wrong one may load"});
}

void note_cudnn_jit(const Survey& survey, std::vector<Finding>& findings) {
    const auto& libraries = survey.cuda_libraries;
    if (std::none_of(libraries.begin(), libraries.end(),
                     [&](const ImagePath& path) { return survey.is_cudnn_jit(path); }))
        return;
    findings.push_back({FindingCode::CudnnJit,
                        "this cuDNN is the JIT build, which serves only the graph API, and only on Ampere or later",
                        "for torch, JAX or any other user of cuDNN's older API, take the component cudnn instead",
                        true});
}

void check_driver_setup(const Survey& survey, std::vector<Finding>& findings) {
    const auto& launch = survey.system.launch;
    std::set<std::string> told;
    for (const auto* name : {"libcuda.so.1", "libcuda.so"}) {
        const auto copies = copies_on_path(survey, name);
        if (copies.empty() || !told.insert(parent_of(copies[0])).second) continue;
        findings.push_back({FindingCode::DriverOnPath,
                            fmt::format("{} is on the loader's path, where it hides the host's driver", copies[0]),
                            "take its folder out of LD_LIBRARY_PATH and /etc/ld.so.conf.d, or remove it; a stub is for "
                            "the linker alone"});
    }
    if (launch.variable("NVIDIA_VISIBLE_DEVICES") == "all") {
        findings.push_back({FindingCode::AllGpusVisible,
                            "NVIDIA_VISIBLE_DEVICES=all shows every GPU to pods that asked for none",
                            "drop it from the image; `--gpus` and the device plugin set it"});
    }
    if (!survey.has_c_library || contains(split(launch.variable("LD_LIBRARY_PATH"), ":"), "/usr/local/nvidia/lib64"))
        return;
    // Our own images have it, so there a later step undid it. Other images may never be meant for GKE.
    findings.push_back(
        {FindingCode::NoGkePath, "LD_LIBRARY_PATH lacks /usr/local/nvidia/lib64, where GKE mounts the driver",
         survey.contents ? "extend the variable rather than replace it: ENV LD_LIBRARY_PATH=/yours:$LD_LIBRARY_PATH"
                         : "for GKE, add that folder to the variable",
         !survey.contents});
}

void check_packages(const Survey& survey, std::vector<Finding>& findings) {
    for (const auto& package : survey.python.all()) {
        check_wheels(survey, package, findings);
        if (!survey.has_c_library) continue;
        note_system_libraries(survey, package, findings);
        if (!package.framework.compiles || has_c_compiler(survey.system)) continue;
        findings.push_back(
            {FindingCode::NoCompiler,
             fmt::format("{} runs a C compiler for its first kernel, as under torch.compile, and there is none",
                         package.label()),
             "if the application uses it, take a base with gcc, libc6-dev and Python's headers", true});
    }
}

}  // namespace cudalayer
