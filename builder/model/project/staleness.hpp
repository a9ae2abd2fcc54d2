#pragma once

#include "builder/model/project/workspace.hpp"

// Whether a Python lock is still the one that its project would get.
namespace cudalayer {

// Both checks throw one error that names all that has changed.

// By what a uv.lock or a poetry.lock records of the pyproject.toml beside it. Without `has_project`, a uv.lock may have
// travelled without the members of its workspace, and is then not checked.
void check_recorded_inputs(const fs::path& file, const Table& top, bool has_project);

// By whether it meets the projects' requirements, which is all that shows of a lock that records nothing. `lock` is
// what `choices` select, and a requirements file has no `top`.
void check_requirements_are_met(const fs::path& file, const std::optional<Table>& top, const PythonLock& lock,
                                const Choices& choices, const PythonTarget& target);

// False for a lock that does not record what it was made from, such as one that was written by hand.
bool records_its_inputs(const Table& uv_lock);
// A line for each change that `uv lock --check` would find in the workspace's projects.
Strings changes_in_uv_projects(const Table& lock, const Workspace& workspace);
// And in the settings of its root.
Strings changes_in_uv_settings(const Table& lock, const Workspace& workspace);

// Nothing where the lock has no content-hash that Poetry could have written.
std::optional<bool> matches_poetry_hash(const fs::path& file, const Table& lock, const Pyproject& project);

}  // namespace cudalayer
