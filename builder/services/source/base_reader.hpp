#pragma once

#include "builder/model/spec/library_rules.hpp"
#include "builder/services/source/source.hpp"
#include "builder/services/store/record_book.hpp"

namespace cudalayer {

// Finds the facts of another image that serves as a base. Its layers are read once per digest.
class BaseReader {
public:
    BaseReader(ImageOpener& images, RecordBook& book, const Catalogue& catalogue, std::size_t jobs, Reporter& reporter)
        : images_(images), book_(book), catalogue_(catalogue), jobs_(jobs), reporter_(reporter) {}

    // The digest of its manifest for a platform.
    Digest pin(const ImageName& name, const Platform& platform);
    std::size_t layer_count(const ImageName& name, const Digest& manifest) {
        return images_.open(name).image(manifest).manifest.layers.size();
    }
    // Nothing where its layers would have to be read.
    std::optional<BaseFacts> known_facts(const Digest& manifest, const std::set<ImagePath>& places) const;
    // `places` are the folders that the image will write into, beyond the usual ones.
    BaseFacts facts(const ImageName& name, const Digest& manifest, const std::set<ImagePath>& places);

private:
    ImageOpener& images_;
    RecordBook& book_;
    const Catalogue& catalogue_;
    std::size_t jobs_;
    Reporter& reporter_;
};

}  // namespace cudalayer
