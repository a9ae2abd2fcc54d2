#pragma once

#include "builder/model/python/python_lock.hpp"
#include "layers/python/requirement.hpp"
#include "layers/util/sourced.hpp"

namespace cudalayer {

// A requirement, with who asks for it.
struct Dependency {
    Requirement requirement;
    std::string asker;
    // The files that the asker accepts, where it lists any. A requirements file gives hashes with no names.
    std::vector<Pin> files;
    bool from_file = false;
    bool only_constrains = false;  // it narrows the version, but installs nothing
    fs::path wheel;                // the file that it names instead of a project
    std::string brought_by;        // the package that --skip would take, where one is known
    std::string url;               // of a requirement that has one. It may hold a password

    // A file with hashes lists every package, so nothing need be followed from this one.
    bool is_locked() const { return !files.empty() && !only_constrains; }
    std::string str() const { return asker + " asks for " + requirement.str(); }
};

// Where a requirements file tells pip to look. Each source is a FILE:LINE.
struct IndexLines {
    std::optional<Sourced> main;
    std::vector<Sourced> extra;
    std::vector<Sourced> find_links;  // URLs, and absolute paths
    bool no_index = false;
    // Of an application's file: its packages, whose names are for these indexes alone, and whether each has a hash.
    std::map<std::string, bool> projects;

    // As if the other's lines stood below these.
    void add(const IndexLines& other);
};

// A line of a requirements file that names a folder, an archive or a repository, and no package.
struct UnnamedLine {
    std::string where;  // FILE:LINE
    fs::path beside;    // that file's folder
    std::string location;
    std::set<std::string> extras;
    bool is_editable = false;
};

struct PythonFile {
    std::vector<Dependency> dependencies;
    std::vector<UnnamedLine> unnamed;
    Strings unread;  // as FILE:LINE, those whose needs the file does not show
    IndexLines indexes;
    bool allows_prereleases = false;
    // Of a lock: what it offers, and all that it installs.
    std::set<std::string> extras;
    std::set<std::string> groups;
    bool is_uv_lock = false;
    Strings locked_names;
};

// What a uv.lock, pylock.toml, poetry.lock, requirements file or wheel installs on `target`. A lock lists every
// package, so only its NVIDIA ones are dependencies.
PythonFile read_python_file(const fs::path& file, const PythonTarget& target, const Choices& choices);
PythonFile dependencies_of(const PythonLock& lock, const std::string& file);

PythonFile read_requirements(const fs::path& file, const PythonTarget& target);
// For a wheel that is named by its path. One that is not there counts as named by URL.
Dependency wheel_dependency(const fs::path& wheel, const std::string& asker);

}  // namespace cudalayer
