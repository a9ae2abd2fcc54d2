#pragma once

#include "layers/util/image_path.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

// The patterns of .gitignore files, for a project that is in no checkout and so has no git to ask.
class GitIgnore {
public:
    // The patterns count from `folder`.
    void add(std::string_view text, const ImagePath& folder);

    // Of the patterns that match, the last decides. What an ignored folder holds is the caller's to leave out.
    bool ignores(const ImagePath& path, bool is_folder) const;

private:
    struct Rule {
        Strings globs;  // one for each part of a path; "**" stands for any number of parts
        bool lets_in = false;
        bool only_folders = false;
    };
    std::vector<Rule> rules_;
};

}  // namespace cudalayer
