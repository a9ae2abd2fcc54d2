#pragma once

#include "services/store/record_book.hpp"

namespace cudalayer {

struct CollectInputs {
    RecordBook* book;  // spares hashing large files that have not changed; null to hash them all
    fs::path cache;    // which is never copied
    unsigned threads;
    Reporter& reporter;
};

// The plan with the layers of each --copy and of the project, each with its record. The default tag then tells their
// content apart too, and a project's only script is the default command.
ImagePlan collect_files(ImagePlan image, const CollectInputs& inputs);

// Streams the files. Throws where one has changed its size since it was listed.
LayerRecord pack_files(const FileLayer& layer, unsigned threads, Sink& out);

}  // namespace cudalayer
