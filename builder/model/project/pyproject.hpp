#pragma once

#include "builder/model/python/python_lock.hpp"
#include "layers/pack/scheme.hpp"
#include "layers/python/dist_info.hpp"
#include "layers/python/entry_points.hpp"

namespace cudalayer {

// What a pyproject.toml says of its project, as far as that shows with no build.
class Pyproject {
public:
    explicit Pyproject(const fs::path& folder) : folder_(folder), top_(read_pyproject(folder)) {}

    const fs::path& folder() const { return folder_; }
    // A folder of scripts has no such file, and reads as an empty one.
    bool exists() const { return fs::exists(folder_ / "pyproject.toml"); }
    // For messages.
    std::string name_of_file() const;

    Table project() const { return top_.table("project"); }
    Table groups() const { return top_.table("dependency-groups"); }
    Table tool(const std::string& name) const { return top_.table("tool").table(name); }
    bool has_project() const { return top_.has("project"); }
    bool has_build_system() const { return top_.has("build-system"); }
    bool has_source_for(const std::string& package) const;

    // Each is empty where it is not stated.
    std::string name() const;
    std::string version() const;
    VersionRange pythons() const;
    // With those of these extras.
    Strings dependencies(const std::set<std::string>& extras = {}) const;
    // A dependency group, and all that it includes.
    std::set<std::string> groups_within(const std::string& group) const;
    // In [project] or for Poetry.
    bool lists_dependencies() const;
    // False where only its build backend knows them.
    bool states_requirements() const;
    // The packages for which uv is told to disregard the project's requirements.
    std::set<std::string> overridden() const;
    Scripts scripts() const;

    // False where an installer takes only its dependencies.
    bool is_package() const;
    // True where only a build can make its modules.
    bool is_compiled() const;

    // The files that make the project at `location` importable from a venv. Only a package gets a dist-info.
    Tree editable_install(const ImagePath& location, const VenvInstall& venv, const std::string& locked_version) const;
    // The one among them that puts its code on Python's path.
    ImagePath path_file(const VenvInstall& venv) const;

private:
    std::set<ImagePath> module_roots() const;
    Strings metadata_lines() const;
    std::string entry_points_text() const;
    DistInfo editable_dist_info(const ImagePath& location, const std::string& locked_version) const;

    fs::path folder_;
    Table top_;
};

}  // namespace cudalayer
