#pragma once

#include "layers/pack/layer_plan.hpp"
#include "layers/python/venv_install.hpp"
#include "layers/toolkit/wheel_facts.hpp"

namespace cudalayer {

// Hands a wheel's bytes to the work, and afterwards throws unless they matched the pin.
using ReadWheel = std::function<void(const Pin&, const std::function<void(Readable&)>& work)>;

// Gives the bytecode files of these Python sources.
using Compile = std::function<Tree(const Tree& sources)>;

// A file's content that is not held in memory.
struct StreamedFile {
    std::uint64_t size = 0;
    std::function<void(Sink&)> write;
};

struct PackOptions {
    unsigned threads = 1;
    // By wheel. They spare inflating the large members, and so leave those unchecked. Give them only where the blob's
    // digest is known: bytes with that digest are the bytes that passed every check before.
    std::map<Digest, Seams> seams;
    Compile compile;
    // Told of each wheel that goes into a venv.
    std::function<void(const Part&, const InstalledFiles&)> on_installed;
};

struct Packed {
    BlobId blob;
    std::optional<Digest> diff_id;        // none where a seam was used
    std::map<Digest, WheelFacts> wheels;  // of the parts that have facts
};

// Writes a layer to `out`. Its last bytes follow only once every wheel has matched its pin.
Packed pack_layer(const LayerPlan& plan, const ReadWheel& read_wheel, const PackOptions& options, Sink& out);

// Takes one entry of a layer. A folder must come before what it holds, and only a file has content.
using AddEntry = std::function<void(const ImagePath&, const Node&, const StreamedFile& content)>;

// Writes a layer of the entries that `each_entry` hands over, so that they need not be copied into a plan.
LayerRecord pack_entries(const std::function<void(const AddEntry&)>& each_entry, const Compression& compression,
                         unsigned threads, Sink& out);

// Writes a small layer as gzip of stored blocks, so that no compressor's version can move its digest.
LayerRecord pack_tree(Tree tree, Sink& out);

}  // namespace cudalayer
