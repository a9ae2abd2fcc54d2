#include "builder/stages/verify/finding.hpp"

#include <array>

namespace cudalayer {
namespace {

constexpr auto codes = std::to_array<std::pair<std::string_view, Outlook>>({
    {"damaged", Outlook::WillNotLoad},          {"no-cuda", Outlook::WillNotLoad},
    {"cannot-start", Outlook::WillNotLoad},     {"not-loadable", Outlook::WillNotLoad},
    {"no-permission", Outlook::WillNotLoad},    {"not-on-path", Outlook::WillNotLoad},
    {"wrong-generation", Outlook::WillNotLoad}, {"missing-library", Outlook::WillNotLoad},
    {"missing-symbol", Outlook::WillNotLoad},   {"missing-at-run-time", Outlook::WillNotLoad},
    {"no-preloader", Outlook::Depends},         {"preload-first", Outlook::Depends},
    {"wrong-wheel", Outlook::WillLoad},         {"second-copy", Outlook::WillLoad},
    {"mixed-generations", Outlook::WillLoad},   {"driver-on-path", Outlook::WillLoad},
    {"all-gpus-visible", Outlook::WillLoad},    {"no-gke-path", Outlook::WillLoad},
    {"system-library", Outlook::WillLoad},      {"no-compiler", Outlook::WillLoad},
    {"cudnn-jit", Outlook::WillLoad},
});

}  // namespace

Outlook Finding::outlook() const {
    for (const auto& [name, outlook] : codes) {
        if (name == code) return outlook;
    }
    return Outlook::WillNotLoad;
}

Strings finding_codes() {
    Strings names;
    for (const auto& each : codes) names.emplace_back(each.first);
    return names;
}

Outlook Verdict::outlook() const {
    auto worst = Outlook::WillLoad;
    for (const auto& finding : findings) worst = std::max(worst, finding.outlook());
    return worst;
}

}  // namespace cudalayer
