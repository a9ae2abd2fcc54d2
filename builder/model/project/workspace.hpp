#pragma once

#include "builder/model/project/pyproject.hpp"

namespace cudalayer {

// The folder of the uv workspace that a project is a member of, or else the project's own.
fs::path workspace_root(const fs::path& project);

// The projects that share a uv.lock. A project with no [tool.uv.workspace] is a workspace of one.
class Workspace {
public:
    explicit Workspace(const fs::path& root_folder);

    const Pyproject& root() const { return root_; }
    // By their names. The root is one where it has a [project] table.
    const std::map<std::string, Pyproject>& members() const { return members_; }
    // What all of them allow.
    VersionRange pythons() const;

private:
    Pyproject root_;
    std::map<std::string, Pyproject> members_;
};

}  // namespace cudalayer
