#pragma once

#include "builder/stages/driver/planning.hpp"
#include "builder/stages/driver/targets.hpp"

namespace cudalayer {

// From requests to published images, locks or previews. These print nothing.

struct BuildOptions {
    Records records = Records::Trusted;
    std::string engine;  // for an image that is loaded; empty for the first that answers
    bool attaches_sbom = true;
};

struct BuiltImage {
    Targets targets;
    Digest digest;
    std::vector<LayerReport> layers;
};

struct BuildEvents {
    std::function<void(const FileReport&)> on_files;
    std::function<void(const BuiltImage&)> on_built;
};

// Plans every image, and checks where each goes, before it builds the first.
void build_images(Services& services, const std::vector<Job>& jobs, const BuildOptions& options,
                  const BuildEvents& events);

// What building would do. It changes no destination.
struct Preview {
    ImagePlan image;
    std::vector<FileReport> files;
    Names names;
    std::vector<LayerReport> layers;
    ConfigSummary config;  // of the first platform
};
Preview preview_image(Services& services, const Job& job, const BuildOptions& options);

// Packs into nothing what has no record yet. `on_locked` is told of each image with its layers.
std::vector<LockedImage> lock_images(Services& services, const std::vector<Job>& jobs, Records records,
                                     const std::function<void(const ImagePlan&, const Layers&)>& on_locked);

}  // namespace cudalayer
