#pragma once

#include "layers/pack/record.hpp"
#include "layers/pack/wheel_layout.hpp"

namespace cudalayer {

struct PackOptions {
    Compression compression;
    unsigned threads = 1;
    // An earlier result for the same wheel and recipe. Its seams spare inflating the large members: bytes with its
    // digest are the bytes that passed every check then, and other bytes are an error.
    const PackedLayer* known = nullptr;
    // Called before the layer's last bytes are written. Throws unless the wheel matched its hash.
    std::function<void()> confirm = [] {};
};

// Writes a wheel's layer to `out`. The bytes depend on the wheel, the recipe and the compression alone.
PackedLayer pack_wheel(Readable& wheel, const Recipe& recipe, const PackOptions& options, Sink& out);

// Writes a small layer as gzip of stored blocks, so that no compressor's version can move its digest.
LayerRecord pack_tree(const Tree& tree, Sink& out);

// What a record says of a wheel, without the digests.
PackedLayer describe_wheel(const Zip& wheel, const WheelLayout& layout);

}  // namespace cudalayer
