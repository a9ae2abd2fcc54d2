#pragma once

#include "builder/stages/collect/collect.hpp"

namespace cudalayer {

void add_generated(HostTree& files, const Tree& generated);
std::uint64_t size_of(const HostTree& files);

// False where a sample of the files hardly shrinks, as weights do not. The answer depends on their content alone.
bool sample_shrinks(const HostTree& files);

// Cuts many gigabytes between files. Each part lists the folders above its own.
std::vector<HostTree> cut_into_layers(HostTree files, Reporter& reporter);

// Streams the files. Throws where one has changed its size since it was listed, unless it is a log that grew.
LayerRecord pack_files(const FileLayer& layer, unsigned threads, Sink& out);

// Gives the layer its record, and keeps the bytes that had to be packed for that, if it asks for it.
void add_record(FileLayer& layer, const CollectInputs& inputs);

}  // namespace cudalayer
