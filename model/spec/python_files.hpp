#pragma once

#include "layers/base/pin.hpp"
#include "layers/os/file.hpp"
#include "layers/wheel/marker.hpp"
#include "layers/wheel/requirement.hpp"

namespace cudalayer {

// Someone's wish for a Python project.
struct Demand {
    Requirement requirement;
    std::string asker;
    // The files that the asker accepts, where it lists any. A requirements file gives hashes with no names.
    std::vector<Pin> files;
    bool from_file = false;
    bool own_index = false;        // its file names an index
    bool only_constrains = false;  // it narrows the version, but installs nothing
    fs::path wheel;                // the file that it names instead of a project

    // A file with hashes lists every package, so nothing need be followed from this one.
    bool is_locked() const { return !files.empty() && !only_constrains; }
    std::string str() const { return asker + " asks for " + requirement.str(); }
};

struct PythonFile {
    std::vector<Demand> demands;
    Strings unread;  // as FILE:LINE, the folders, archives and repositories that it installs
};

// What a uv.lock, pylock.toml, poetry.lock, requirements file or wheel installs on `target`. A lock lists every
// package, so only its NVIDIA ones are returned.
PythonFile read_python_file(const fs::path& file, const PythonTarget& target);

PythonFile read_requirements(const fs::path& file, const PythonTarget& target);
// For a wheel that is named by its path. One that is not there counts as named by URL.
Demand wheel_demand(const fs::path& wheel, const std::string& asker);

}  // namespace cudalayer
