#include "builder/stages/verify/finding.hpp"

#include <array>

namespace cudalayer {
namespace {

constexpr auto codes = std::to_array<std::pair<std::string_view, Loadability>>({
    {"damaged", Loadability::WillNotLoad},          {"no-cuda", Loadability::WillNotLoad},
    {"cannot-start", Loadability::WillNotLoad},     {"not-loadable", Loadability::WillNotLoad},
    {"no-permission", Loadability::WillNotLoad},    {"not-on-path", Loadability::WillNotLoad},
    {"wrong-generation", Loadability::WillNotLoad}, {"missing-library", Loadability::WillNotLoad},
    {"missing-symbol", Loadability::WillNotLoad},   {"missing-at-run-time", Loadability::WillNotLoad},
    {"no-preloader", Loadability::Depends},         {"preload-first", Loadability::Depends},
    {"wrong-wheel", Loadability::WillLoad},         {"second-copy", Loadability::WillLoad},
    {"mixed-generations", Loadability::WillLoad},   {"driver-on-path", Loadability::WillLoad},
    {"all-gpus-visible", Loadability::WillLoad},    {"no-gke-path", Loadability::WillLoad},
    {"system-library", Loadability::WillLoad},      {"no-compiler", Loadability::WillLoad},
    {"cudnn-jit", Loadability::WillLoad},
});

}  // namespace

Loadability Finding::loadability() const {
    for (const auto& [name, loadability] : codes) {
        if (name == code) return loadability;
    }
    return Loadability::WillNotLoad;
}

Strings finding_codes() {
    Strings names;
    for (const auto& each : codes) names.emplace_back(each.first);
    return names;
}

Loadability Verdict::loadability() const {
    auto worst = Loadability::WillLoad;
    for (const auto& finding : findings) worst = std::max(worst, finding.loadability());
    return worst;
}

}  // namespace cudalayer
