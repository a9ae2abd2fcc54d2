#pragma once

#include "stages/resolve/inputs.hpp"

namespace cudalayer {

enum class Purpose {
    Build,
    Plan,  // reads the base's layers only where its Python decides something
};

// Turns a request into pins. It fetches no wheel, and asks no server about what specs/ pins.
ImagePlan resolve_image(const ResolveInputs& inputs, const ImageSpec& spec, Purpose purpose);

// The same for a folder, which may be for Windows and may hold components already.
ImagePlan resolve_folder(const ResolveInputs& inputs, Request request, const Contents* installed);

// A hash of what the --for files ask for, however they are spelled; empty where there are none.
std::string hash_of_inputs(const Request& request, const std::vector<PlatformPlan>& platforms);

}  // namespace cudalayer
