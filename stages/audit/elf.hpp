#pragma once

#include <set>
#include <span>

#include "layers/base/text.hpp"

namespace cudalayer {

// What the loader reads of a shared library.
struct SharedObject {
    struct Import {
        std::string file, version, symbol;
    };

    std::string arch;  // in OCI's words; empty for another CPU
    std::string soname;
    Strings needed;
    Strings rpath;
    Strings runpath;
    std::vector<std::pair<std::string, std::string>> needed_versions;  // file and version
    std::vector<Import> imports;                                       // those that carry a version and are not weak
    std::set<std::string> versions;
    std::vector<std::size_t> exports;  // hashes of the versioned ones, sorted

    // Nothing where the loader would refuse the file, as it does one that is cut short.
    static std::optional<SharedObject> parse(std::span<char> bytes);
    bool provides(const Import& import) const;
};

}  // namespace cudalayer
