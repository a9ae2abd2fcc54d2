#pragma once

#include "builder/resolve/services.hpp"
#include "builder/spec/lock.hpp"

namespace cudalayer {

enum class Purpose {
    Build,
    Plan,  // reads the base's layers only where its Python decides something
};

// Turns a wish into pins. It fetches no wheel, and asks no server about what specs/ pins.
LockedImage resolve_image(Services& services, const ImageSpec& spec, Purpose purpose);

// The same for a folder, which may be for Windows and may hold components already.
LockedImage resolve_folder(Services& services, Request request, const Contents* installed);

// A hash of what the --for files ask for, however they are spelled; empty where there are none.
std::string hash_of_inputs(const Request& request, const std::vector<LockedPlatform>& platforms);

}  // namespace cudalayer
