#pragma once

#include "builder/stages/resolve/inputs.hpp"

namespace cudalayer {

enum class Purpose {
    Build,
    Plan,     // reads the base's layers only where they decide something
    Install,  // has no use for the base
};

// Turns a request into pins. It fetches no wheel, and asks no server about what specs/ pins.
ImagePlan resolve_image(const ResolveInputs& inputs, const ImageSpec& spec, Purpose purpose);

// The same for a folder, which may be for Windows and may hold components already.
ImagePlan resolve_folder(const ResolveInputs& inputs, Request request, const Contents* installed);

// A lock's plan, ready to be built: with the facts of its base where the lock has none, and with the files and indexes
// that its Python files name made known to the index.
ImagePlan reopen(const ResolveInputs& inputs, ImagePlan locked, Purpose purpose);

}  // namespace cudalayer
