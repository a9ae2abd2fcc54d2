#pragma once

#include "builder/model/python/python_files.hpp"

namespace cudalayer {

// A requirements file as a lock. Refuses one that is not all pinned. Folders are sought from the file's, and then from
// that of `project`, which may be empty.
PythonLock lock_of(const PythonFile& requirements, const fs::path& file, const fs::path& project,
                   const PythonTarget& target);

// The hint for a requirements file that is not a whole lock.
std::string compile_command(const PythonFile& requirements, const fs::path& file, const PythonTarget& target);

}  // namespace cudalayer
