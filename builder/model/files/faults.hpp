#pragma once

#include "layers/os/file.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

// Why a file cannot go into an image as it is.
struct FileFault {
    std::string text;    // with the file's name
    std::string remedy;  // may be empty
    bool is_login = false;
};

// A path as the user would type it where they are.
std::string typed_form(const fs::path& path);
// Says to run a git command in the checkout that `folder` lies in, as the user would type it where they are.
std::string git_remedy(const fs::path& folder, const std::string& words);

// Throws one error for all of them, if there are any.
void refuse(std::vector<FileFault> faults, bool may_be_ignored);

}  // namespace cudalayer
