#pragma once

#include "builder/model/spec/catalogue.hpp"

namespace cudalayer {

// specs/libraries.toml, whose comments explain the keys.
struct LibraryRules {
    Strings cuda, numbered, driver, bundled;
    Strings optional;  // from the catalogue: plug-ins that may fail to load
    std::map<std::string, Strings> opens;

    explicit LibraryRules(const Catalogue& catalogue);
};

}  // namespace cudalayer
