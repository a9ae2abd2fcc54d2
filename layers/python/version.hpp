#pragma once

#include <compare>
#include <cstdint>
#include <optional>

#include "layers/util/text.hpp"

namespace cudalayer {

// A PEP 440 version.
struct Version {
    std::uint64_t epoch = 0;
    std::vector<std::uint64_t> release;
    std::optional<std::pair<std::string, std::uint64_t>> pre;  // "a", "b" or "rc", and its number
    std::optional<std::uint64_t> post;
    std::optional<std::uint64_t> dev;
    Strings local;

    static std::optional<Version> try_parse(std::string_view text);
    static Version parse(std::string_view text);

    std::string str() const;
    // A part of the release; 0 past its end.
    std::uint64_t part(std::size_t index) const { return index < release.size() ? release[index] : 0; }
    // "12.8" for 12.8.1.
    std::string series() const;
    bool is_prerelease() const { return pre || dev; }

    std::weak_ordering operator<=>(const Version& other) const;
    bool operator==(const Version& other) const { return std::is_eq(*this <=> other); }
};

// Clauses such as ">=9.8,<10", all of which must hold. With none, any version will do.
class Specifier {
public:
    static Specifier parse(std::string_view text);
    bool allows(const Version& version) const;
    // True where a clause is "==" or "===" without a wildcard.
    bool is_exact() const;
    bool names_prerelease() const;
    // Versions on both sides of each bound. Two specifiers that agree on those of both allow the same versions.
    std::vector<Version> telling_versions() const;
    std::string str() const;

private:
    struct Clause {
        std::string op;
        Version version;
        bool wildcard = false;
        bool allows(const Version& candidate) const;
    };
    std::vector<Clause> clauses_;
};

}  // namespace cudalayer
