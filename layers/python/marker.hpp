#pragma once

#include <functional>
#include <map>

#include "layers/oci/platform.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

// The CPython installation that wheels and markers are judged for.
struct PythonTarget {
    Platform platform;
    std::string python = "3.12";
    Strings groups;  // the dependency groups of a lock that are installed, normalised
    Strings extras;  // and its extras
    std::optional<std::uint64_t> patch;
    // Is told, from any thread, of each marker that the patch level decides where that is not known.
    std::function<void(const std::string& marker)> on_undecided;

    // Takes "3.12" or "3.12.4".
    static PythonTarget of(const Platform& platform, const std::string& version);
    // "3.12.4", or "3.12" where the patch level is not known.
    std::string version() const;
    // With a patch level above every release's where the real one is not known.
    std::string full_version() const;
};

// Evaluates a PEP 508 marker while `extra` is being installed. An empty marker holds.
bool marker_holds(std::string_view marker, const PythonTarget& target, std::string_view extra = "");

// By the name of each variable that a marker may use, its value.
using MarkerValues = std::map<std::string, std::string>;
MarkerValues marker_values(const PythonTarget& target);
// The same for any machine, such as one that no image is for.
bool marker_holds_on(std::string_view marker, const MarkerValues& values);

}  // namespace cudalayer
