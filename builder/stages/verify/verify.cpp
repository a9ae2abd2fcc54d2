#include "builder/stages/verify/verify.hpp"

#include "builder/stages/install/folder.hpp"
#include "builder/stages/verify/explain.hpp"
#include "builder/stages/verify/hazards.hpp"
#include "builder/stages/verify/host_system.hpp"
#include "builder/stages/verify/image_system.hpp"

namespace cudalayer {
namespace {

// The libraries and programs that are not as they were installed. A header may have been edited on purpose.
std::set<std::string> changed_binaries(const fs::path& prefix, const Receipt& receipt) {
    std::set<std::string> changed;
    for (const auto& [path, print] : receipt.all_files()) {
        const bool is_binary = path.is_below("lib64") || path.is_below("bin");
        if (is_binary && fingerprint(prefix / path.str()) != print) changed.insert(path.str());
    }
    return changed;
}

}  // namespace

Verdict verdict_on(const Survey& survey) {
    const auto trial = try_loading(survey);
    Verdict verdict{survey.system.launch.platform, survey.cuda_libraries.size(), trial.users, explain(survey, trial)};
    if (verdict.libraries + verdict.users == 0 && !survey.contents && verdict.findings.empty())
        verdict.findings.push_back(
            {FindingCode::NoCuda, "it holds no CUDA library", "build it with `cudalayer build`, or check the name"});
    check_copies(survey, verdict.findings);
    check_packages(survey, verdict.findings);
    note_cudnn_jit(survey, verdict.findings);
    return verdict;
}

Verdict verify_image(const LoadRules& rules, Source& source, const SourceImage& image, const fs::path& scratch,
                     Reporter& reporter) {
    try {
        const ImageSystem system(rules, source, image, scratch, reporter);
        const Survey survey(system, rules);
        auto verdict = verdict_on(survey);
        if (const auto& account = system.unknown_account(); !account.empty()) {
            verdict.findings.push_back({FindingCode::CannotStart,
                                        fmt::format("it runs as {}, but neither /etc/passwd nor /etc/group has {}",
                                                    image.summary.user, account),
                                        "give the user and the group by number"});
        }
        check_driver_setup(survey, verdict.findings);
        return verdict;
    } catch (const Error& error) {
        if (error.kind() != Error::Kind::Damaged) throw;
        return {.platform = image.summary.platform,
                .findings = {{FindingCode::Damaged, error.what(),
                              "build it again into a new place, or delete the blob from this one first"}}};
    }
}

Verdict verify_folder(const LoadRules& rules, const fs::path& prefix) {
    const auto contents = read_contents(prefix);
    const auto receipt = Receipt::read(prefix).value_or(Receipt());
    Verdict verdict{contents.platform};
    // Windows' loader has no model here, so its DLLs are only held to their hashes.
    if (contents.platform.is_windows() || on_windows) {
        for (const auto& file : receipt.all_files()) verdict.libraries += file.first.str().ends_with(".dll") ? 1 : 0;
    } else {
        HostSystem system(rules);
        system.use_folder(prefix, contents.platform, receipt.venvs);
        verdict = verdict_on(Survey(system, rules));
    }
    if (const auto changed = changed_binaries(prefix, receipt); !changed.empty()) {
        verdict.findings.insert(
            verdict.findings.begin(),
            {FindingCode::Damaged, fmt::format("{} changed or went missing after the install", abridged_list(changed)),
             "delete what changed, and run the same `cudalayer install` again"});
    }
    return verdict;
}

}  // namespace cudalayer
