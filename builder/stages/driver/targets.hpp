#pragma once

#include "builder/stages/driver/services.hpp"
#include "builder/stages/publish/delivery.hpp"

namespace cudalayer {

// An image's names and destinations, with the defaults filled in.
struct Targets {
    Names names;
    bool push = false;
    bool load = false;
    std::string engine;
    fs::path path;
    bool path_is_default = false;

    Targets(const ImageSpec& spec, std::string named_engine, const std::string& default_tag);
    bool is_archive() const { return lower(path.string()).ends_with(".tar"); }
    // An engine gets the host's platform where `platforms` has it, and else the first.
    Destinations open(Services& services, const std::vector<PlatformPlan>& platforms) const;
    // Throws unless each destination would take an image.
    void check(Services& services) const {
        for (const auto& destination : open(services, {})) destination->check();
    }
};

Delivery delivery_to(const Destinations& destinations, Services& services);

}  // namespace cudalayer
