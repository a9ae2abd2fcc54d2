#pragma once

#include <set>

#include "builder/model/spec/toml.hpp"
#include "layers/os/file.hpp"
#include "layers/python/marker.hpp"
#include "layers/python/version_range.hpp"
#include "layers/util/pin.hpp"

namespace cudalayer {

// Which of a lock's optional parts are installed. The names are normalised.
struct Choices {
    std::set<std::string> extras;
    std::set<std::string> groups;  // beside the default ones
    bool with_dev = true;          // false leaves the development groups out of the default ones
    Strings pruned;                // globs on packages that are left out, with all that only they need
    bool all_extras = false;
    std::set<std::string> no_groups;  // they outrank `groups`
    std::set<std::string> packages;   // the members of a workspace to start from, in place of `project`
    fs::path project;                 // the folder that the installer would run in; by default the lock's

    // The default groups with those that are added, less those that are taken away.
    std::set<std::string> groups_beside(std::set<std::string> defaults) const;
};

struct LockedFile {
    Pin pin;  // its hash is empty where the lock has none
    std::string url;
    fs::path path;      // where it is a local file
    std::string index;  // the URL of the index that the lock ties it to

    bool has_hash() const { return pin.sha256 != Digest(); }
};

struct LockedPackage {
    enum class Source {
        Files,       // `files`, or else a source archive on an index
        Editable,    // a folder that is installed as a link to its sources
        Folder,      // a folder that is built
        Virtual,     // a folder that brings only its dependencies
        Repository,  // a commit
        Archive,     // a source archive at a path or URL
    };

    std::string name;
    std::string version;
    Source source = Source::Files;
    std::string location;  // a path from the lock's folder, or a URL as pip takes it
    std::vector<LockedFile> files;
    bool has_source_archive = false;
    std::set<std::string> extras;  // that a requirements file asks of a folder
    std::string brought_by;  // the nearest package that needs it and is not NVIDIA's; empty where the lock does not say

    bool is_folder() const {
        return source == Source::Editable || source == Source::Folder || source == Source::Virtual;
    }
};

// What a lock installs on one platform.
struct PythonLock {
    std::vector<LockedPackage> packages;
    VersionRange pythons;          // that it and the chosen parts are for
    std::set<std::string> extras;  // all that it offers
    std::set<std::string> groups;
    enum class Kind { Uv, Pylock, Poetry, Requirements };
    Kind kind = Kind::Requirements;
};

// Reads a uv.lock, pylock.toml or poetry.lock, with the defaults of the pyproject.toml beside it. Nothing for a
// requirements file. Any other file is refused with the step that turns it into one of these.
std::optional<PythonLock> read_python_lock(const fs::path& file, const PythonTarget& target, const Choices& choices);

// The steps of that, for a caller who has more to ask of the file.
std::optional<Table> parse_python_lock(const fs::path& file);
PythonLock::Kind kind_of_lock(const Table& top);
VersionRange pythons_of_lock(const Table& top);
PythonLock select_from_lock(const Table& top, const fs::path& folder, const PythonTarget& target,
                            const Choices& choices);

// An empty table where the folder has no pyproject.toml.
Table read_pyproject(const fs::path& folder);

// Nothing for a URL of another kind, or a plain path.
std::optional<fs::path> path_in_file_url(const std::string& url);

}  // namespace cudalayer
