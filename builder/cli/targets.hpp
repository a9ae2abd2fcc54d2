#pragma once

#include "builder/cli/images.hpp"
#include "builder/publish/destination.hpp"

namespace cudalayer {

// build's options: the image's, and where it goes.
Options build_options();

// An image's names and places, from the command line over the spec.
struct Targets {
    Names names;
    bool push = false;
    bool load = false;
    std::string engine;
    fs::path path;

    Targets(const Arguments& arguments, const Outputs& outputs, const std::string& default_tag);
    bool is_archive() const { return lower(path.string()).ends_with(".tar"); }
    Destinations open(Services& services) const;
    // Throws unless each place would take an image.
    void check(Services& services) const {
        for (const auto& destination : open(services)) destination->check();
    }
};

}  // namespace cudalayer
