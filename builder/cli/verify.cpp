#include "builder/stages/verify/verify.hpp"

#include "builder/cli/audit.hpp"
#include "builder/cli/output.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

std::vector<Verdict> verdicts_of(const Invocation& run) {
    const LoadRules rules(run.services.catalogue);
    if (const auto folder = installed_folder(run)) return {verify_folder(rules, *folder)};
    return with_source(run, "IMAGE", [&](Source& source) {
        std::vector<Verdict> all;
        for (const auto& image : chosen_images(run, source))
            all.push_back(verify_image(rules, source, image, run.services.store.scratch(), run.services.reporter));
        return all;
    });
}

Json verdict_json(const Verdict& verdict, const std::vector<Finding>& shown) {
    const std::map<Loadability, std::string> words = {{Loadability::WillLoad, "will-load"},
                                                      {Loadability::Depends, "depends"},
                                                      {Loadability::WillNotLoad, "will-not-load"}};
    Json json = {{"platform", verdict.platform.str()},
                 {"verdict", words.at(verdict.loadability())},
                 {"loads", verdict.loadability() == Loadability::WillLoad},
                 {"libraries", verdict.libraries},
                 {"users", verdict.users},
                 {"findings", Json::array()},
                 {"notes", Json::array()}};
    for (const auto& finding : shown) {
        json[finding.is_note ? "notes" : "findings"].push_back(
            {{"code", code_name(finding.code)}, {"problem", finding.problem}, {"fix", finding.fix}});
    }
    return json;
}

std::string conclusion(const Verdict& verdict) {
    if (verdict.loadability() == Loadability::WillNotLoad) return "CUDA will not load";
    if (verdict.loadability() == Loadability::Depends)
        return "it depends: CUDA loads only if the application first loads the copy that the loader does not find";
    if (verdict.platform.is_windows()) return fmt::format("its {} DLLs are as they were installed", verdict.libraries);
    const auto users = verdict.users > 0 ? fmt::format("; files that need them: {}", verdict.users) : "";
    return fmt::format("digests hold, and CUDA will load (libraries checked: {}{})", verdict.libraries, users);
}

std::string verdict_text(const Verdict& verdict, const std::vector<Finding>& shown) {
    std::string text;
    for (const auto& finding : shown) {
        text += fmt::format("{}{}: {}\n  fix: {}\n", finding.is_note ? "note: " : "", code_name(finding.code),
                            printable(finding.problem), printable(finding.fix));
    }
    return text + fmt::format("{}: {}\n", printable(verdict.platform.str()), conclusion(verdict));
}

int verify(const Invocation& run) {
    std::set<FindingCode> ignored;
    for (const auto& name : split(lower(join(run.arguments.texts("ignore"))), ","))
        ignored.insert(parse_finding_code(name));
    Json results = Json::array();
    bool passes = true;
    for (const auto& verdict : verdicts_of(run)) {
        auto shown = verdict.findings;
        std::erase_if(shown, [&](const Finding& finding) { return ignored.contains(finding.code); });
        passes = passes && std::all_of(shown.begin(), shown.end(), [](const Finding& each) { return each.is_note; });
        results.push_back(verdict_json(verdict, shown));
        if (!run.wants_json()) print(verdict_text(verdict, shown));
    }
    if (run.wants_json()) print(pretty(results));
    return passes ? 0 : 1;
}

}  // namespace

Command verify_command() {
    return {"verify",
            "Check, with no GPU and no engine, that CUDA and all that needs it will load",
            {image_or_folder_argument(),
             platform_option(),
             {"ignore", "LIST", "Findings that do not count, by their codes"}},
            {"cudalayer verify ghcr.io/acme/app:1.4", "cudalayer verify app.tar --ignore all-gpus-visible --json",
             "cudalayer verify ~/cuda"},
            verify};
}

}  // namespace cudalayer
