#pragma once

#include <set>

#include "layers/base/pin.hpp"
#include "layers/pack/record.hpp"
#include "layers/rootfs/base_facts.hpp"
#include "layers/wheel/wheel_name.hpp"

namespace cudalayer {

// What an image or an installed folder holds. It is stored there, for `path`, `env`, `doctor` and `sbom`.
struct Contents {
    static constexpr auto file = "share/cudalayer/contents.json";

    struct Component {
        std::string name;
        Pin wheel;
        LayerRecord record;  // of which the libraries and the licence are stored
        bool generated = false;

        std::string version() const { return WheelName::parse(wheel.file).version.str(); }
        std::string project() const { return WheelName::parse(wheel.file).project; }
    };

    Version cuda;
    Platform platform;
    std::vector<Component> components;
    std::set<std::string> with;
    std::vector<SystemPackage> system;

    const Component* find(std::string_view name) const;
    std::string text() const;
    static Contents parse(std::string_view text);
};

// The files that stand beside the components, relative to the toolkit's root.
Tree toolkit_files(const Contents& contents);

// The oldest driver that runs a CUDA generation, such as "525" for 12; empty for one that is not known.
std::string oldest_driver(std::uint64_t generation);

}  // namespace cudalayer
