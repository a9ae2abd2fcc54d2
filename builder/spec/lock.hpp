#pragma once

#include "builder/spec/request.hpp"
#include "layers/pack/wheel_layout.hpp"

namespace cudalayer {

// A Lock is all that passes from resolving to building. The pipeline fills in the records and the minimal base's facts.

struct LockedLayer {
    Recipe recipe;
    Pin wheel;
    std::string reason;
    std::optional<LayerRecord> record;

    std::string version() const { return WheelName::parse(wheel.file).version.str(); }
    std::string label() const { return recipe.component + " " + version(); }
};

struct LockedBase {
    std::optional<Digest> digest;  // of another image's manifest for this platform
    std::vector<Pin> packages;     // of the minimal base
    std::optional<LayerRecord> record;
    std::optional<BaseFacts> facts;
};

struct LockedPlatform {
    Platform platform;
    Version cuda;
    std::string created;
    LockedBase base;
    std::vector<LockedLayer> layers;
};

struct LockedImage {
    std::string name;
    Request request;
    std::string inputs;          // a hash of what the --for files ask for
    std::set<std::string> with;  // with what --for implies
    std::string default_tag;
    Strings tags;
    std::vector<LockedPlatform> platforms;
};

// What the image or folder will say that it holds. Every record must be filled in.
Contents contents_of(const LockedImage& image, const LockedPlatform& locked);

struct Lock {
    fs::path spec;  // empty where it was made from arguments
    std::vector<LockedImage> images;

    // Paths in the file are relative to it.
    static Lock read(const fs::path& file);
    void write(const fs::path& file) const;
};

}  // namespace cudalayer
