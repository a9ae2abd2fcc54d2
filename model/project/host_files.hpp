#pragma once

#include "layers/base/reporter.hpp"
#include "layers/os/file.hpp"
#include "layers/pack/tar.hpp"

namespace cudalayer {

// A file or link of this machine, as an image will hold it. Of its status, only the owner's execute bit counts.
struct HostFile {
    Node node;        // with no content
    fs::path source;  // empty for a link, and for a node that holds its content
    std::uint64_t size = 0;
};
using HostTree = std::map<ImagePath, HostFile>;

// The files of a project that belong in its image, by their paths from its folder. docs/applications.md lists what is
// left out.
HostTree project_files(const fs::path& folder, const fs::path& cache, Reporter& reporter);

// What a folder holds, for --copy: all but what never goes into an image unless it is named.
HostTree folder_files(const fs::path& folder, const fs::path& cache, Reporter& reporter);

// It follows a link.
HostFile host_file(const fs::path& file);

}  // namespace cudalayer
