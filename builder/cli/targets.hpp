#pragma once

#include "builder/cli/jobs.hpp"
#include "builder/stages/publish/delivery.hpp"

namespace cudalayer {

// build's options: the image's, and where it goes.
Options build_options();
Option repack_option();
inline Records records_mode(const Arguments& arguments) {
    return arguments.has("repack") ? Records::Checked : Records::Trusted;
}

// "cuda", or an application's own name.
std::string local_name(const Request& request);

// An image's names and places, with the defaults filled in.
struct Targets {
    Names names;
    bool push = false;
    bool load = false;
    std::string engine;
    fs::path path;
    bool path_is_default = false;

    Targets(const Arguments& arguments, const ImageSpec& spec, const std::string& default_tag);
    bool is_archive() const { return lower(path.string()).ends_with(".tar"); }
    // An engine gets the host's platform where `platforms` has it, and else the first.
    Destinations open(Services& services, const std::vector<PlatformPlan>& platforms) const;
    // Throws unless each place would take an image.
    void check(Services& services) const {
        for (const auto& destination : open(services, {})) destination->check();
    }
};

Delivery delivery_to(const Destinations& destinations, Services& services);

}  // namespace cudalayer
