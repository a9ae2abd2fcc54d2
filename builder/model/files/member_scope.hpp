#pragma once

#include "builder/model/files/docker_ignore.hpp"
#include "builder/model/files/host_files.hpp"

namespace cudalayer {

// The parts of a workspace that an image of some of its members needs: their folders, and the root's own settings.
class MemberScope {
public:
    // The folders count from `root`. That of a member is wanted or not, whatever holds it.
    MemberScope(const fs::path& root, const std::set<ImagePath>& wanted, std::set<ImagePath> unwanted);

    // A member's own .dockerignore leaves out more than the root's does, and brings back nothing that the root's names.
    std::optional<LeftOut::Reason> why_left_out(const ImagePath& path, bool is_folder) const;

private:
    std::map<ImagePath, DockerIgnore> wanted_;
    std::set<ImagePath> unwanted_;
};

}  // namespace cudalayer
