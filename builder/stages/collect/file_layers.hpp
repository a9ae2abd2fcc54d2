#pragma once

#include "builder/stages/collect/collect.hpp"

namespace cudalayer {

// The files below `destination`, where the base's links lead, with the folders above them as the base has those.
std::shared_ptr<const HostTree> placed_on_base(HostTree files, const ImagePath& destination, const PlannedBase& base);

// Streams the files. Throws where one has changed its size since it was listed, unless it is a log that grew.
LayerRecord pack_files(const FileLayer& layer, unsigned threads, Sink& out);

// Gives the layer its record, and keeps the bytes of code that had to be packed for that.
void add_record(FileLayer& layer, const CollectInputs& inputs);

}  // namespace cudalayer
