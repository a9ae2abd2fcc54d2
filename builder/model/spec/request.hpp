#pragma once

#include <set>

#include "builder/model/spec/image_name.hpp"
#include "layers/compress/encoder.hpp"
#include "layers/config/image_config.hpp"
#include "layers/os/system.hpp"
#include "layers/util/error.hpp"
#include "layers/util/sourced.hpp"

namespace cudalayer {

// What a folder is for where the user names no platform. An image is for Linux wherever it is built.
inline Platform native_platform() { return on_windows ? Platform{"windows", "amd64"} : Platform::host(); }

// Where a project lies in its image.
inline const ImagePath project_root = "app";

// --copy SOURCE:DESTINATION.
struct Copy {
    fs::path source;
    ImagePath destination;
    bool into_folder = false;  // the destination was typed with a slash at its end
};

// What a user asks an image to be. However it was spelled, the same image gives the same Request.
struct Request {
    std::string cuda;
    StringMap components;  // each with its version, or ""
    bool deps = true;
    std::set<std::string> consumers;    // --for REQUIREMENT
    std::set<fs::path> consumer_files;  // --for FILE
    std::set<std::string> extras;       // of a Python lock
    std::set<std::string> groups;
    std::set<std::string> no_groups;
    std::set<std::string> packages;  // members of a uv workspace
    std::set<std::string> skipped;   // globs on Python packages
    bool all_extras = false;
    bool no_dev = false;
    bool allows_prereleases = false;
    std::set<std::string> with;
    std::string python;  // "3.12", "3.12.4", or empty
    std::optional<ImagePath> venv;
    fs::path project;  // the folder of a pyproject.toml, or of scripts
    fs::path install;  // a Python lock, all of whose packages go into the image
    bool bytecode = false;
    std::vector<Copy> copies;
    std::set<ImagePath> writable;
    ImageName base;
    bool base_is_named = false;
    std::set<Platform> platforms;  // the host's where empty
    Compression compression;
    const Format* format = &oci_format;
    ConfigOverrides config;
    StringMap sources;  // by key, the variable or the place in a spec that gave a setting; none for an option

    bool is_application() const { return !project.empty() || !install.empty(); }
    bool has_consumers() const { return !consumers.empty() || !consumer_files.empty(); }

    std::string source_of(const std::string& key, const std::string& option) const {
        return sources.contains(key) ? sources.at(key) : option;
    }
    // Runs `work`. An error that leaves it names where the setting `key` came from, unless that was an option.
    template <class Work>
    void checking(const std::string& key, Work&& work) const {
        sources.contains(key) ? with_context(sources.at(key), work) : work();
    }
};

// Where an image goes.
struct Outputs {
    Strings tags;
    bool push = false;
    bool load = false;
    fs::path path;
};

// Where an image's inputs may be found. None of it is in the image or its lock.
struct Origins {
    std::vector<ImageName> earlier_images;
    std::vector<Sourced> extra_indexes;
    std::vector<Sourced> wheel_folders;
    std::string registry_mirror;
};

struct ImageSpec {
    std::string name;
    Request request;
    Outputs outputs;
    Origins origins;
};

inline bool is_pyproject(const fs::path& file) { return lower(file.filename().string()) == "pyproject.toml"; }

// A user's TOML spec: one image, or one to each [[image]] table with the top-level keys as their defaults.
// Of a pyproject.toml, [tool.cudalayer] is the spec and its folder the project.
std::vector<ImageSpec> read_spec(const fs::path& file, ImageSpec defaults = {});

}  // namespace cudalayer
