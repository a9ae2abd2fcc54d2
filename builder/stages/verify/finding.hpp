#pragma once

#include "layers/oci/platform.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

// From best to worst.
enum class Loadability { WillLoad, Depends, WillNotLoad };

enum class FindingCode {
    Damaged,
    NoCuda,
    CannotStart,
    NotLoadable,
    NoPermission,
    NotOnPath,
    WrongGeneration,
    MissingLibrary,
    MissingSymbol,
    MissingAtRunTime,
    NoPreloader,
    PreloadFirst,
    WrongWheel,
    SecondCopy,
    MixedGenerations,
    DriverOnPath,
    AllGpusVisible,
    NoGkePath,
    SystemLibrary,
    NoCompiler,
    CudnnJit,
};

// As it is printed, and as --ignore takes it.
std::string code_name(FindingCode code);
// Throws for a name that no code has.
FindingCode parse_finding_code(const std::string& name);

struct Finding {
    FindingCode code;
    std::string problem;
    std::string fix;
    bool is_note = false;  // it does not fail the gate
    // What a failed load is about, so that later checks do not tell of it again. Each is empty where it does not apply.
    std::string package;  // the label of the Python package that is said to need the library
    std::string library;  // the name that the loader was asked for

    Loadability loadability() const;
};

struct Verdict {
    Platform platform;
    std::size_t libraries = 0;  // of CUDA's, that were checked
    std::size_t users = 0;      // the other files that were checked, since they need those
    std::vector<Finding> findings;

    Loadability loadability() const;
};

}  // namespace cudalayer
