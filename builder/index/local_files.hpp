#pragma once

#include "builder/index/page.hpp"
#include "builder/store/package.hpp"

namespace cudalayer {

// The files in the --find-links folders.
class LocalFiles {
public:
    explicit LocalFiles(const Strings& folders);

    std::vector<Link> wheels(const std::string& project) const;
    // A wheel is found by its name. A .deb is found by its hash, since `apt-get download` renames some.
    std::optional<fs::path> find(const Pin& pin) const;

private:
    std::vector<fs::path> files_;
};

BlobId hash_file(const fs::path& path);

}  // namespace cudalayer
