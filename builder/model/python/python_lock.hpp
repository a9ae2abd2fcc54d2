#pragma once

#include <set>

#include "builder/model/spec/toml.hpp"
#include "layers/os/file.hpp"
#include "layers/python/marker.hpp"
#include "layers/util/pin.hpp"

namespace cudalayer {

// Which of a lock's optional parts are installed. The names are normalised.
struct Choices {
    std::set<std::string> extras;
    std::set<std::string> groups;  // beside the default ones
    bool with_dev = true;          // false leaves the development groups out of the default ones
    Strings pruned;                // globs on packages that are left out, with all that only they need
};

struct LockedFile {
    Pin pin;  // its hash is empty where the lock has none
    std::string url;
    fs::path path;  // where it is a local file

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
    // Of a folder in a uv.lock: each requirement that it was locked with, as NAME and as NAME[EXTRA].
    std::optional<std::set<std::string>> locked_with;
    std::string brought_by;  // the nearest package that needs it and is not NVIDIA's; empty where the lock does not say
};

// What a lock installs on one platform.
struct PythonLock {
    std::vector<LockedPackage> packages;
    std::string requires_python;
    std::set<std::string> extras;  // all that it offers
    std::set<std::string> groups;
};

// Reads a uv.lock, pylock.toml or poetry.lock, with the defaults of the pyproject.toml beside it. Nothing for a
// requirements file. Any other file is refused with the step that turns it into one of these.
std::optional<PythonLock> read_python_lock(const fs::path& file, const PythonTarget& target, const Choices& choices);

// An empty table where the folder has no pyproject.toml.
Table read_pyproject(const fs::path& folder);

// For the readers of each kind.
PythonLock read_uv_lock(const Table& top, const fs::path& folder, const PythonTarget& target, const Choices& choices);
// A package's name, version and files. Relative paths of files start at `folder`.
LockedPackage read_locked_package(const Table& entry, const fs::path& folder);

}  // namespace cudalayer
