#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cudalayer {

// One pattern of a .dockerignore, with the meaning that moby/patternmatcher gives it. Unlike a glob of git's, it goes
// by characters and not bytes, "[!a]" is no negation, and "**" may stand within a name.
class DockerPattern {
public:
    // Throws where it is malformed.
    explicit DockerPattern(std::string_view text);

    // The path itself, and not one of its folders.
    bool matches(std::string_view path) const;
    bool may_match_below(const std::string& folder) const;
    // The one path that it matches, where it has no wildcard.
    std::optional<std::string> only_path() const;

private:
    struct Step {
        enum class Kind {
            Once,      // takes one character of its set
            Repeated,  // takes any number of them
            Optional,  // takes none, and the next two steps may be passed over together
        };
        Kind kind = Kind::Once;
        bool is_negated = false;
        std::vector<std::pair<char32_t, char32_t>> ranges;

        static Step all_but_slash(Kind kind) { return {kind, true, {{'/', '/'}}}; }
        static Step anything() { return {Kind::Repeated, true}; }
        bool takes(char32_t character) const;
    };

    static Step take_set(std::string_view& text);
    void add_double_star(std::string_view& rest, bool is_first);
    // For each step and for the end, whether the pattern can have come to it after `text`.
    std::vector<char> steps_reached_by(std::string_view text) const;

    std::vector<Step> steps_;
    std::string start_, end_;  // the plain text before the first wildcard, and behind the last
    bool has_wildcard_ = false;
};

}  // namespace cudalayer
