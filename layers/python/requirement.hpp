#pragma once

#include <set>

#include "layers/python/version.hpp"

namespace cudalayer {

// A project's or an extra's name as PEP 503 spells it.
std::string normalise_name(std::string_view name);

// A PEP 508 requirement, such as `jax[cuda12]>=0.7; sys_platform == "linux"`.
struct Requirement {
    std::string name;
    std::set<std::string> extras;
    Specifier specifier;
    std::string marker;
    bool by_url = false;  // the URL itself is dropped, since it may hold a password

    static Requirement parse(std::string_view text);
    // Without the marker.
    std::string str() const;
};

// What follows the '@' of such a requirement. It may hold a password.
std::string url_in_requirement(std::string_view text);

// The values of one field of a wheel's METADATA file.
Strings metadata_field(std::string_view metadata, std::string_view field);

}  // namespace cudalayer
