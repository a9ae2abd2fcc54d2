#pragma once

#include "model/spec/python_files.hpp"
#include "model/spec/request.hpp"
#include "stages/resolve/inputs.hpp"

namespace cudalayer {

// Why a component is wanted, and which versions will do.
struct Wish {
    std::string reason;
    bool required = false;  // else it is left out where a toolkit lacks it
    std::vector<Demand> demands;

    bool allows(const Version& version) const;
    // "A asks for X; B asks for Y".
    std::string askers() const;
};

using Wishes = std::map<std::string, Wish>;

// What --for needs.
struct ConsumerNeeds {
    Wishes wishes;
    std::optional<Version> release;    // of the toolkit, where the consumer names it
    const Toolkit* toolkit = nullptr;  // where the consumer decides it
    bool python = false;
};

// True for a --for that names one of JCuda's Maven artifacts.
bool is_jcuda(const Catalogue& catalogue, const std::string& consumer);
ConsumerNeeds jcuda_needs(const Catalogue& catalogue, const Request& request);

// Follows Python projects' metadata to the NVIDIA wheels that installing them would bring.
ConsumerNeeds python_needs(const ResolveInputs& inputs, const std::vector<Demand>& roots, const PythonTarget& target,
                           const std::string& cuda);

}  // namespace cudalayer
