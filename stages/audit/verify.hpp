#pragma once

#include "model/spec/library_rules.hpp"
#include "services/source/source.hpp"

namespace cudalayer {

struct Finding {
    std::string code;
    std::string problem;
    std::string fix;

    // True where a CUDA library will not load; the other findings are hazards on a GPU node.
    bool breaks_loading() const;
};

// In the order of docs/errors.md.
Strings finding_codes();

struct Verdict {
    Platform platform;
    std::size_t libraries = 0;  // that were checked
    std::vector<Finding> findings;
};

// Works out from its files whether an image's CUDA libraries will load.
Verdict verify_image(const LibraryRules& rules, Source& source, const SourceImage& image, const fs::path& scratch,
                     Reporter& reporter);

}  // namespace cudalayer
