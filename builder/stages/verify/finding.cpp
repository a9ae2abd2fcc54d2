#include "builder/stages/verify/finding.hpp"

#include <array>
#include <stdexcept>

#include "layers/util/error.hpp"

namespace cudalayer {
namespace {

struct CodeEntry {
    FindingCode code;
    const char* name;
    Loadability loadability;
};

// In the order of docs/errors.md.
constexpr auto code_table = std::to_array<CodeEntry>({
    {FindingCode::Damaged, "damaged", Loadability::WillNotLoad},
    {FindingCode::NoCuda, "no-cuda", Loadability::WillNotLoad},
    {FindingCode::CannotStart, "cannot-start", Loadability::WillNotLoad},
    {FindingCode::NotLoadable, "not-loadable", Loadability::WillNotLoad},
    {FindingCode::NoPermission, "no-permission", Loadability::WillNotLoad},
    {FindingCode::NotOnPath, "not-on-path", Loadability::WillNotLoad},
    {FindingCode::WrongGeneration, "wrong-generation", Loadability::WillNotLoad},
    {FindingCode::MissingLibrary, "missing-library", Loadability::WillNotLoad},
    {FindingCode::MissingSymbol, "missing-symbol", Loadability::WillNotLoad},
    {FindingCode::MissingAtRunTime, "missing-at-run-time", Loadability::WillNotLoad},
    {FindingCode::NoPreloader, "no-preloader", Loadability::Depends},
    {FindingCode::PreloadFirst, "preload-first", Loadability::Depends},
    {FindingCode::WrongWheel, "wrong-wheel", Loadability::WillLoad},
    {FindingCode::SecondCopy, "second-copy", Loadability::WillLoad},
    {FindingCode::MixedGenerations, "mixed-generations", Loadability::WillLoad},
    {FindingCode::DriverOnPath, "driver-on-path", Loadability::WillLoad},
    {FindingCode::AllGpusVisible, "all-gpus-visible", Loadability::WillLoad},
    {FindingCode::NoGkePath, "no-gke-path", Loadability::WillLoad},
    {FindingCode::SystemLibrary, "system-library", Loadability::WillLoad},
    {FindingCode::NoCompiler, "no-compiler", Loadability::WillLoad},
    {FindingCode::CudnnJit, "cudnn-jit", Loadability::WillLoad},
});

const CodeEntry& entry_of(FindingCode code) {
    for (const auto& entry : code_table) {
        if (entry.code == code) return entry;
    }
    throw std::logic_error("a finding's code has no name");
}

}  // namespace

std::string code_name(FindingCode code) { return entry_of(code).name; }

FindingCode parse_finding_code(const std::string& name) {
    Strings known;
    for (const auto& entry : code_table) {
        if (entry.name == name) return entry.code;
        known.emplace_back(entry.name);
    }
    throw Error("unknown finding '{}'", name).hint("{}", suggest(name, known)).usage();
}

Loadability Finding::loadability() const { return entry_of(code).loadability; }

Loadability Verdict::loadability() const {
    auto worst = Loadability::WillLoad;
    for (const auto& finding : findings) worst = std::max(worst, finding.loadability());
    return worst;
}

}  // namespace cudalayer
