#pragma once

#include "builder/model/spec/spec_files.hpp"

namespace cudalayer {

// specs/twins.toml: the Python projects whose CPU build has the same files as their GPU build.
class Twins {
public:
    explicit Twins(const SpecFiles& files);

    bool has_gpu_build(const std::string& project) const { return gpu_builds_.contains(project); }
    // True where a GPU build of `project` is among the others.
    bool is_outranked(const std::string& project, const Strings& others) const;

private:
    std::map<std::string, Strings> gpu_builds_;
};

}  // namespace cudalayer
