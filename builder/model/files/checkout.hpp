#pragma once

#include <map>

#include "layers/os/file.hpp"

// What git says of a checkout's files. It answers whoever owns the checkout, and runs no program that a config names.
namespace cudalayer {

// A file that git tracks or does not ignore, or a folder that holds one.
struct GitEntry {
    bool is_tracked = false;  // of a folder: it holds something that is
    bool is_executable = false;
    bool is_link = false;
    bool is_submodule = false;
    std::map<std::string, GitEntry> entries;  // none for a repository of its own, which must be asked in turn
};

bool is_top_of_checkout(const fs::path& folder);
// The top of the checkout that `folder` lies in.
std::optional<fs::path> checkout_of(const fs::path& folder);

// What `folder` holds, in the checkout whose top is `top`.
GitEntry ask_git(const fs::path& top, const fs::path& folder);
// The same as if `folder` were the top and nothing were tracked, so that no .gitignore above it has a say.
GitEntry ask_git_of_ignored_folder(const fs::path& top, const fs::path& folder);

}  // namespace cudalayer
