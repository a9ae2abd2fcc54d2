#pragma once

#include "builder/model/python/python_files.hpp"
#include "builder/model/spec/request.hpp"

namespace cudalayer {

// The request with an application's defaults filled in: its base, its venv and its working folder.
Request with_defaults(Request request);

// The last part of an application's repository: its project's name, or "app" where it has none. Nothing for an image
// of CUDA alone.
std::optional<std::string> application_name(const Request& request);

// The lock that --install names, or else the project's.
fs::path python_lock_of(const Request& request);

// The hint for a requirements file that is not a whole lock.
std::string compile_command(const fs::path& file);

// A project of the workspace, which is installed from its sources.
struct Member {
    ImagePath folder;  // from the project's
    std::string version;
};

// What an application installs on one platform.
struct Application {
    PythonLock lock;  // with no member and no skipped package
    std::vector<Member> members;
    Strings skip_globs;
    Strings skipped;
    Strings left_out;  // what is installed from its sources, where there is no project to copy
    // Of a requirements file, which names no files and may lack a package.
    std::optional<PythonFile> requirements;
};

// Selects as `uv sync --no-dev` does. Refuses a lock that is stale, not pinned or for another Python.
Application read_application(const Request& request, const PythonTarget& target);

}  // namespace cudalayer
