#include "builder/model/project/workspace.hpp"

namespace cudalayer {
namespace {

Strings patterns_in(const Pyproject& root, const std::string& key) {
    Strings patterns;
    for (const auto& pattern : root.tool("uv").table("workspace").texts(key))
        patterns.push_back(fs::path(pattern + "/").lexically_normal().parent_path().generic_string());
    return patterns;
}

bool is_listed(const Pyproject& root, const std::string& key, const fs::path& folder) {
    return matches_any(folder.lexically_relative(root.folder()).generic_string(), patterns_in(root, key));
}

// Adds the folders below `folder` that the parts of a glob lead to.
void expand(const fs::path& folder, std::span<const std::string> parts, std::set<fs::path>& found) {
    if (!fs::is_directory(folder)) return;
    if (parts.empty()) {
        found.insert(full_path(folder));
        return;
    }
    if (parts[0].find_first_of("*?[") == std::string::npos) return expand(folder / parts[0], parts.subspan(1), found);

    const bool is_any_depth = parts[0] == "**";
    if (is_any_depth) expand(folder, parts.subspan(1), found);
    for (const auto& entry : fs::directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
        if (is_any_depth ? !entry.is_symlink() : matches(entry.path().filename().string(), parts[0]))
            expand(entry.path(), parts.subspan(is_any_depth ? 0 : 1), found);
    }
}

bool is_managed(const Pyproject& project) {
    return !project.tool("uv").has("managed") || project.tool("uv").flag("managed");
}

}  // namespace

// As in uv, the nearest pyproject.toml above decides.
fs::path workspace_root(const fs::path& project) {
    const Pyproject own(project);
    if (!own.has_project() || own.tool("uv").has("workspace") || !is_managed(own)) return project;
    for (auto folder = project; folder.has_relative_path();) {
        folder = folder.parent_path();
        if (!is_readable_file(folder / "pyproject.toml")) continue;
        const Pyproject above(folder);
        return is_listed(above, "members", project) && !is_listed(above, "exclude", project) ? folder : project;
    }
    return project;
}

Workspace::Workspace(const fs::path& root_folder) : root_(root_folder) {
    if (root_.has_project()) members_.emplace(root_.name(), root_);
    std::set<fs::path> folders;
    for (const auto& pattern : patterns_in(root_, "members")) expand(root_folder, split(pattern, "/"), folders);
    for (const auto& folder : folders) {
        if (is_listed(root_, "exclude", folder)) continue;
        const Pyproject member(folder);
        if (member.has_project() && is_managed(member)) members_.emplace(member.name(), member);
    }
}

VersionRange Workspace::pythons() const {
    auto range = root_.pythons();
    for (const auto& [name, member] : members_) range = range & member.pythons();
    return range;
}

}  // namespace cudalayer
