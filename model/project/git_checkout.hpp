#pragma once

#include <map>

#include "layers/os/file.hpp"
#include "model/project/ignore_rules.hpp"

namespace cudalayer {

// What git would ignore in a project's folder. No git is run, and the folder need not be in a repository.
class GitIgnores {
public:
    explicit GitIgnores(const fs::path& project);

    // Reads a folder's .gitignore. Paths count from the project.
    void enter(const ImagePath& folder);
    bool matches(const ImagePath& path, bool is_folder) const { return rules_.ignores(prefix_ / path, is_folder); }
    // True for a file in git's index, and for a folder that holds one. No pattern applies to those.
    bool is_tracked(const ImagePath& path) const;

    // Whether git's index marks a file as executable; nothing for one that is not in it.
    std::optional<bool> is_executable(const ImagePath& path) const;

private:
    void add_rules(const fs::path& file, const ImagePath& folder);
    void read_repository(const fs::path& top);

    fs::path project_;
    ImagePath prefix_;  // the project's folder within the repository
    IgnoreRules rules_;
    std::map<std::string, bool> tracked_;  // each with its execute bit
};

}  // namespace cudalayer
