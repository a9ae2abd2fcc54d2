#pragma once

#include "builder/services/index/page.hpp"
#include "builder/services/store/package.hpp"

namespace cudalayer {

// The files in the --find-links folders.
class LocalFiles {
public:
    explicit LocalFiles(const std::vector<Sourced>& folders);

    std::vector<Link> wheels(const std::string& project) const;
    // A wheel is found by its name. A .deb is found by its hash, since `apt-get download` renames some.
    std::optional<fs::path> find(const Pin& pin) const;

private:
    std::multimap<std::string, fs::path> wheels_;  // by project
    std::vector<fs::path> debs_;
};

}  // namespace cudalayer
