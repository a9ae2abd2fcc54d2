#pragma once

#include <map>

#include "layers/util/image_path.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

// Finds two owners of one path.
class PathOwners {
public:
    // Throws, naming both, where a path or one of its folders is another owner's file.
    void claim(const std::string& owner, const std::vector<ImagePath>& paths);

private:
    Strings owners_;
    std::map<std::string, std::size_t> files_;
};

}  // namespace cudalayer
