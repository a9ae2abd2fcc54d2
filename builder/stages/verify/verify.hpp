#pragma once

#include "builder/model/spec/load_rules.hpp"
#include "builder/services/source/source.hpp"
#include "builder/stages/verify/finding.hpp"

// Works out from the files alone whether CUDA, and all that needs it, will load.
namespace cudalayer {

struct Survey;

// The checks that images and folders share.
Verdict verdict_on(const Survey& survey);

Verdict verify_image(const LoadRules& rules, Source& source, const SourceImage& image, const fs::path& scratch,
                     Reporter& reporter);

// An installed folder and the venvs that are linked to it, in a shell that has its variables.
Verdict verify_folder(const LoadRules& rules, const fs::path& prefix);

}  // namespace cudalayer
