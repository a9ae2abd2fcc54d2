#include "stages/audit/verify.hpp"

#include "cli/audit.hpp"
#include "cli/output.hpp"
#include "layers/base/json.hpp"

namespace cudalayer {
namespace {

int verify(const Invocation& run) {
    const auto ignored = split(lower(join(run.arguments.texts("ignore"))), ",");
    for (const auto& code : ignored) {
        if (!contains(finding_codes(), code))
            throw Error("unknown finding '{}'", code).hint("{}", suggest(code, finding_codes())).usage();
    }
    const auto verdicts = with_source(run, "IMAGE", [&](Source& source) {
        std::vector<Verdict> all;
        const LibraryRules rules(run.bench.catalogue);
        for (const auto& image : chosen_images(run, source))
            all.push_back(verify_image(rules, source, image, run.bench.store.scratch(), run.bench.reporter));
        return all;
    });
    Json results = Json::array();
    bool good = true;
    for (const auto& verdict : verdicts) {
        Json findings = Json::array();
        std::string text;
        bool loads = true;
        for (const auto& finding : verdict.findings) {
            loads = loads && !finding.breaks_loading();
            if (contains(ignored, finding.code)) continue;
            findings.push_back({{"code", finding.code}, {"problem", finding.problem}, {"fix", finding.fix}});
            text +=
                fmt::format("{}: {}\n  fix: {}\n", finding.code, printable(finding.problem), printable(finding.fix));
        }
        good = good && findings.empty();
        results.push_back({{"platform", verdict.platform.str()},
                           {"libraries", verdict.libraries},
                           {"loads", loads},
                           {"findings", findings}});
        const auto outcome =
            loads ? fmt::format("digests hold, and CUDA will load (libraries checked: {})", verdict.libraries)
                  : "CUDA will not load";
        if (!run.wants_json()) print(fmt::format("{}{}: {}\n", text, printable(verdict.platform.str()), outcome));
    }
    if (run.wants_json()) print(pretty(results));
    return good ? 0 : 1;
}

}  // namespace

Command verify_command() {
    return {"verify",
            "Check, with no GPU and no engine, that an image's CUDA will load",
            {image_argument(), platform_option(), {"ignore", "LIST", "Findings that do not count, by their codes"}},
            {"cudalayer verify ghcr.io/acme/app:1.4", "cudalayer verify app.tar --ignore all-gpus-visible --json"},
            verify};
}

}  // namespace cudalayer
