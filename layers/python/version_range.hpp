#pragma once

#include "layers/python/marker.hpp"
#include "layers/python/version.hpp"

namespace cudalayer {

// Specifiers of which any one may hold. It reads PEP 440's clauses and Poetry's too, such as "^3.10 || ~2.7".
class VersionRange {
public:
    // With no text, any version will do.
    static VersionRange parse(std::string_view text);

    bool allows(const Version& version) const;
    // Where the patch level is not known, any will do.
    bool allows_python(const PythonTarget& target) const;
    // What both allow.
    VersionRange operator&(const VersionRange& other) const;
    // Those of all its specifiers.
    std::vector<Version> telling_versions() const;
    // Of a series of Python such as "3.12", the newest patch level that it allows. 99 stands for all that are to come.
    std::optional<std::uint64_t> newest_patch(const std::string& series) const;
    // As PEP 440's clauses, with " || " between the specifiers.
    std::string str() const;

private:
    std::vector<Specifier> alternatives_{1};
};

}  // namespace cudalayer
