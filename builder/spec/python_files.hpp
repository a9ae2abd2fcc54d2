#pragma once

#include "layers/base/file.hpp"
#include "layers/base/pin.hpp"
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

    std::string str() const { return asker + " asks for " + requirement.str(); }
};

// What a uv.lock, pylock.toml, poetry.lock or requirements file installs on `target`. A lock lists every package,
// so only its NVIDIA ones are returned.
std::vector<Demand> read_python_file(const fs::path& file, const PythonTarget& target);

std::vector<Demand> read_requirements(const fs::path& file, const PythonTarget& target);

}  // namespace cudalayer
