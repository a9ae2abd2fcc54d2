#pragma once

#include <unordered_map>

#include "builder/model/spec/spec_files.hpp"

namespace cudalayer {

// Patterns on the end of a path, as specs/files.toml describes them.
class PathPatterns {
public:
    PathPatterns() = default;
    explicit PathPatterns(const Strings& patterns);

    // `path` has forward slashes.
    bool match(std::string_view path) const;

private:
    struct Pattern {
        std::string name;    // a glob on the last part
        std::string folder;  // a glob on what stands before it, with its slashes
        std::string clue;    // plain text that every match holds, and that is quicker to look for
    };

    bool match_name(const std::string& name, const std::string& folder) const;

    // Each of a million paths is tried, so most patterns are found by a hash.
    std::unordered_multimap<std::string, Pattern> by_name_;
    std::vector<Pattern> others_;
};

// specs/files.toml, whose comments explain the keys.
struct FileRules {
    PathPatterns credentials, shared, credentials_with_login;
    PathPatterns requirements, perhaps_requirements;
    PathPatterns generated;
    Strings generated_markers;
    PathPatterns logs;

    explicit FileRules(const SpecFiles& specs);
    bool is_credential(std::string_view path) const { return credentials.match(path) && !shared.match(path); }
};

}  // namespace cudalayer
