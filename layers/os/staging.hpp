#pragma once

#include <optional>

#include "layers/os/file.hpp"

// Files and folders that appear whole or not at all. Until then they have a hidden name and are locked, so one that is
// not locked was left by a killed process.
namespace cudalayer {

// Keeps other threads and processes out until it is dropped or its process dies.
class FileLock : Immovable {
public:
    // `create` makes `path` exist. It is called again if the holder before us removed it.
    FileLock(const fs::path& path, const std::function<void()>& create);

private:
    std::shared_ptr<void> claim_;
};

// A file that appears under its name only on commit().
class AtomicFile final : public File {
public:
    explicit AtomicFile(const fs::path& folder);
    ~AtomicFile() override;
    void commit(const fs::path& name);

private:
    std::shared_ptr<void> claim_;
};

// The next content of a user's file. A symbolic link stays one, and a file that exists keeps its mode and owner.
class Replacement final : public Sink {
public:
    explicit Replacement(const fs::path& path);
    void write(std::string_view bytes) override { file_.write(bytes); }
    void sync() { file_.sync(); }
    void commit() { file_.commit(target_); }

private:
    fs::path target_;
    AtomicFile file_;
};

// Writes a small file as a Replacement.
void write_file(const fs::path& path, std::string_view bytes);

// A file in `folder` that has no name, so that not even kill -9 leaves it behind.
std::shared_ptr<File> nameless_file(const fs::path& folder);

// A folder that is removed, with what it holds, unless it was renamed away.
class StagingFolder : Immovable {
public:
    explicit StagingFolder(const fs::path& parent);
    ~StagingFolder();
    const fs::path& path() const { return path_; }

private:
    fs::path path_;
    std::shared_ptr<void> claim_;
};

// True for the hidden name of an AtomicFile or a StagingFolder.
bool is_unfinished(const fs::path& path);
// Removes from `folder` what killed processes left unfinished.
void remove_abandoned(const fs::path& folder);

}  // namespace cudalayer
