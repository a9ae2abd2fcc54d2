#pragma once

#include "services/store/record_book.hpp"

namespace cudalayer {

// The files below `destination`, where the base's links lead, with the folders above them as the base has those.
std::shared_ptr<const HostTree> placed_on_base(HostTree files, const ImagePath& destination, const PlannedBase& base);

// Streams the files. Throws where one has changed its size since it was listed, unless it is a log that grew.
LayerRecord pack_files(const FileLayer& layer, unsigned threads, Sink& out);

// With a book, large files that have not changed are not read again.
LayerRecord record_of(const FileLayer& layer, RecordBook* book, unsigned threads);

}  // namespace cudalayer
