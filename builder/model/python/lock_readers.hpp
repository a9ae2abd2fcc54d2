#pragma once

#include "builder/model/python/python_lock.hpp"

// The readers of each kind of lock, and what they share. Relative paths start at `folder`.
namespace cudalayer {

void check_uv_lock_version(const Table& top);
PythonLock read_uv_lock(const Table& top, const fs::path& folder, const PythonTarget& target, const Choices& choices);
PythonLock read_pylock(const Table& top, const fs::path& folder, PythonTarget target, const Choices& choices);
PythonLock read_poetry_lock(const Table& top, const fs::path& folder, PythonTarget target, const Choices& choices);

// A package's name, version and files. `index` is the one that the lock ties it to, if any.
LockedPackage read_locked_package(const Table& entry, const fs::path& folder, const std::string& index);
void add_locked_file(LockedPackage& package, const Table& entry, const fs::path& folder, const std::string& index);

std::set<std::string> normalised_names(const Strings& names);
// An error names the line of `key`.
bool marker_holds_at(const Table& table, const std::string& key, const std::string& marker, const PythonTarget& target);
VersionRange range_at(const Table& table, const std::string& key);
// Refuses a lock whose list of markers under `key` has none that holds.
void check_environments(const Table& top, const std::string& key, const PythonTarget& target, const std::string& hint);
// As pip takes the folder of a project within a repository.
std::string in_subfolder(const std::string& url, const std::string& subfolder);

}  // namespace cudalayer
