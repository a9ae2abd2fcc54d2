#pragma once

#include <set>

#include "layers/pack/scheme.hpp"
#include "layers/python/wheel_name.hpp"
#include "layers/rootfs/base_facts.hpp"
#include "layers/toolkit/wheel_facts.hpp"
#include "layers/util/pin.hpp"

namespace cudalayer {

// What an image or an installed folder holds. It is stored there, for `path`, `env`, `doctor` and `sbom`.
struct Contents {
    static constexpr auto file = "share/cudalayer/contents.json";

    struct Entry {
        std::string name;
        Pin wheel;
        Strings libraries;  // the names in lib64 that the loader's cache lists
        std::string licence;
        bool generated = false;

        // `facts` is not read for a driver stub.
        static Entry of(const std::string& name, const Part& part, const WheelFacts& facts);

        std::string version() const { return WheelName::parse(wheel.file).version.str(); }
        std::string project() const { return WheelName::parse(wheel.file).project; }
    };

    Version cuda;
    Platform platform;
    std::vector<Entry> components;
    std::set<std::string> with;
    std::vector<SystemPackage> system;
    std::vector<Pin> packages;  // an application's other wheels. Its inventory stores them, and text() does not

    // False for an application that needs none.
    bool has_cuda() const { return !components.empty(); }

    const Entry* find(std::string_view name) const;
    std::string text() const;
    static Contents parse(std::string_view text);
};

// The files that stand beside the components, relative to the toolkit's root.
Tree toolkit_files(const Contents& contents);

// The oldest driver that runs a CUDA generation, such as "525" for 12; empty for one that is not known.
std::string oldest_driver(std::uint64_t generation);

}  // namespace cudalayer
