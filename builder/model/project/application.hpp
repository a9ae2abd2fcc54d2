#pragma once

#include "builder/model/python/python_files.hpp"
#include "builder/model/spec/request.hpp"

namespace cudalayer {

// A project of the workspace, which is installed from its sources.
struct Member {
    ImagePath folder;  // from the one that becomes /app
    std::string version;
    std::string name;  // no lock holds it
};

// What an application installs on one platform.
struct Application {
    fs::path file;
    PythonLock lock;  // with no member and no skipped package
    std::vector<Member> members;
    Strings skip_globs;
    Strings skipped;
    Strings left_out;  // what is installed from its sources, where there is no project to copy
    // Of a requirements file, which names no files and may lack a package.
    std::optional<PythonFile> requirements;
};

// What a request chooses of any Python lock.
Choices choices_of(const Request& request);

// Selects as `uv sync --no-dev` does. Refuses a lock that is stale, not pinned or for another Python.
Application read_application(const Request& request, const PythonTarget& target);

}  // namespace cudalayer
