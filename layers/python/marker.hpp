#pragma once

#include "layers/oci/platform.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

// The CPython installation that wheels and markers are judged for.
struct PythonTarget {
    Platform platform;
    std::string python = "3.12";
    Strings groups;  // the dependency groups of a lock that are installed, normalised
    Strings extras;  // and its extras
};

// Evaluates a PEP 508 marker while `extra` is being installed. An empty marker holds.
bool marker_holds(std::string_view marker, const PythonTarget& target, std::string_view extra = "");

}  // namespace cudalayer
