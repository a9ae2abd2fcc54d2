#pragma once

#include "layers/base/image_path.hpp"
#include "layers/base/text.hpp"

namespace cudalayer {

// The patterns of .gitignore or .dockerignore files. Of those that match a path, the last decides.
class IgnoreRules {
public:
    // The patterns count from `folder`.
    void add_git_rules(std::string_view text, const ImagePath& folder);
    void add_docker_rules(std::string_view text);

    // A Docker pattern also holds for all below what it matches. For git, the caller does not enter an ignored folder.
    bool ignores(const ImagePath& path, bool is_folder) const;
    // True where something below an ignored folder may be let in again, as only Docker allows.
    bool may_let_in_below(const ImagePath& folder) const;

private:
    struct Rule {
        Strings globs;  // one for each part of a path; "**" stands for any number of parts
        bool lets_in = false;
        bool only_folders = false;
    };
    std::vector<Rule> rules_;
};

}  // namespace cudalayer
