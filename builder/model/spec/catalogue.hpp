#pragma once

#include "builder/model/spec/spec_files.hpp"
#include "builder/model/spec/toolkit.hpp"

namespace cudalayer {

// An entry of specs/components.toml, whose keys docs/specs.md explains.
struct Component {
    std::string name, summary, project, generated_from, incomplete;
    Strings aliases, needs, opens, exclude, optional, system;
    bool is_default = false;
    bool own_release = false;
    bool linux_only = false;
    std::uint64_t complete_from = 0;
    std::string instead_of;

    // Its name on the index.
    std::string project_in(std::uint64_t generation) const;
    // The component whose wheel it is made from.
    const std::string& source() const { return generated_from.empty() ? name : generated_from; }
};

// Where the minimal base's packages come from.
struct MinimalSpec {
    std::string snapshot, timestamp;
    std::vector<Pin> packages;
};

// All that specs/ says about CUDA.
class Catalogue : Immovable {
public:
    explicit Catalogue(const Sourced& user_folder);

    // In the order of their layers.
    const std::vector<Component>& components() const { return components_; }
    const std::map<std::string, Strings>& groups() const { return groups_; }
    // JCuda's releases, and the cuDNN of each.
    const std::map<Version, Specifier>& jcuda() const { return jcuda_; }

    // The generation of CUDA that a Python package loads without requiring a wheel of it; 0 where none is known.
    std::uint64_t generation_loaded_by(const std::string& package) const;

    // By name or alias; null where there is none.
    const Component* find(const std::string& name) const;
    // As find, but an unknown name is an error with the nearest ones.
    const Component& component(const std::string& name) const;

    struct Project {
        const Component* component;
        std::uint64_t generation;  // 0 where the name has no suffix, which is 13 or later
    };
    // What an index's project is to us.
    std::optional<Project> project(const std::string& name) const;

    // Oldest first.
    std::vector<Version> series() const;
    // Takes "12.8", or the release that it stands for.
    const Toolkit& toolkit(const std::string& typed) const;
    std::vector<const Toolkit*> generation(std::uint64_t major) const;
    // The release that an image with this version of the runtime calls itself, however the runtime was asked for.
    Version release_of(const Version& runtime, const Platform& platform) const;
    MinimalSpec minimal(const Platform& platform) const;
    const SpecFiles& files() const { return files_; }

private:
    SpecFiles files_;
    std::vector<Component> components_;
    std::map<std::string, Strings> groups_;
    std::map<Version, Specifier> jcuda_;
    std::map<Version, Version> releases_;              // by the runtime's version
    std::map<std::uint64_t, Strings> loaders_;         // by generation, globs on packages
    mutable std::map<std::string, Toolkit> toolkits_;  // parsed when first asked for
};

// "12.8" for R's "cuda12.8" and for torch's "cu128". Other text stays as it is.
std::string plain_toolkit_name(std::string_view typed);

constexpr std::uint64_t first_unsuffixed_generation = 13;
// The project whose requirements say which wheels make up a toolkit.
constexpr auto meta_package = "cuda-toolkit";

}  // namespace cudalayer
