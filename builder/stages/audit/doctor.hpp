#pragma once

#include "builder/model/spec/catalogue.hpp"

namespace cudalayer {

// What this machine or container offers CUDA programs.
struct Diagnosis {
    struct Problem {
        std::string problem, fix;
    };

    std::string driver_path;     // empty where the loader finds none
    std::string driver_version;  // such as "580.65.06"; empty where it is not known
    std::optional<Version> driver_cuda;
    int gpus = 0;
    bool in_container = false;
    Strings container_support;                 // NVIDIA's toolkit and CDI specs, by path
    std::map<std::string, Strings> libraries;  // every copy that the loader can find; it picks the first
    // For each of our toolkits: "yes", "no", or "compatible", which is all but PTX handed to the driver.
    std::vector<std::pair<std::string, std::string>> toolkits;
    std::vector<Problem> problems;
};

// With a folder that `install` made, it is as in a shell that has the folder's variables.
Diagnosis diagnose(const Catalogue& catalogue, const std::optional<fs::path>& folder);

}  // namespace cudalayer
