#pragma once

#include "builder/model/python/python_files.hpp"
#include "builder/model/spec/request.hpp"
#include "builder/stages/resolve/inputs.hpp"

namespace cudalayer {

// Why a component is wanted, and which versions will do.
struct ComponentNeed {
    std::string reason;
    bool required = false;  // else it is left out where a toolkit lacks it
    std::vector<Dependency> dependencies;
    std::optional<Pin> wheel;  // where the file is settled already
    // Pins a link that has no hash. Without it, such a link is refused.
    std::function<Pin(const Link&)> pin_unhashed;

    bool allows(const Version& version) const;
    // "A asks for X; B asks for Y".
    std::string askers() const;
};

using ComponentNeeds = std::map<std::string, ComponentNeed>;

// What --for needs.
struct ConsumerNeeds {
    ComponentNeeds components;
    std::optional<Version> release;    // of the toolkit, where the consumer names it
    const Toolkit* toolkit = nullptr;  // where the consumer decides it
    bool python = false;
    std::vector<Dependency> constraints;  // on NVIDIA's projects that no package asks for
    // The Python packages that load CUDA and require none, each with its generation.
    std::map<std::string, std::uint64_t> loaders;
};

// True for a --for that names one of JCuda's Maven artifacts.
bool is_jcuda(const Catalogue& catalogue, const std::string& consumer);
ConsumerNeeds jcuda_needs(const Catalogue& catalogue, const Request& request);

// The Python requirements and files among a request's --for.
bool is_for_python(const Catalogue& catalogue, const Request& request);
// The NVIDIA wheels that installing them would bring.
ConsumerNeeds python_needs(const ResolveInputs& inputs, const Request& request, const PythonTarget& target);

}  // namespace cudalayer
