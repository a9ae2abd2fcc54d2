#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "layers/base/sink.hpp"

namespace cudalayer {

namespace fs = std::filesystem;

// Bytes that can be read at any offset.
class Readable {
public:
    virtual ~Readable() = default;
    virtual std::uint64_t size() = 0;
    // Fills all of `out`, or throws.
    virtual void read_into(std::uint64_t offset, std::span<char> out) = 0;

    std::string read(std::uint64_t offset, std::size_t length);
    void copy(std::uint64_t offset, std::uint64_t length, Sink& out);
};

class MemoryBytes final : public Readable {
public:
    explicit MemoryBytes(std::string bytes) : bytes_(std::move(bytes)) {}
    std::uint64_t size() override { return bytes_.size(); }
    void read_into(std::uint64_t offset, std::span<char> out) override;

private:
    std::string bytes_;
};

// A part of other bytes, which it keeps open.
class Slice final : public Readable {
public:
    Slice(std::shared_ptr<Readable> whole, std::uint64_t offset, std::uint64_t size)
        : whole_(std::move(whole)), offset_(offset), size_(size) {}
    std::uint64_t size() override { return size_; }
    void read_into(std::uint64_t offset, std::span<char> out) override { whole_->read_into(offset_ + offset, out); }

private:
    std::shared_ptr<Readable> whole_;
    std::uint64_t offset_, size_;
};

// An open file. Errors name it.
class File : public Sink, public Readable {
public:
    enum class Mode {
        Read,
        Create,  // empties a file that exists
        Spool,   // a nameless file in the folder `path`, which not even kill -9 leaves behind
        Memory,  // a nameless file that never reaches a disk
    };
    explicit File(const fs::path& path, Mode mode = Mode::Read);
    ~File() override;

    void write(std::string_view bytes) override;
    std::uint64_t size() override;
    void read_into(std::uint64_t offset, std::span<char> out) override;
    void copy_all(Sink& out) { copy(0, size(), out); }
    void sync();
    int descriptor() const { return descriptor_; }
    const fs::path& path() const { return path_; }

private:
    fs::path path_;
    int descriptor_ = -1;
};

// A file that appears under its name only on commit().
class AtomicFile final : public File {
public:
    explicit AtomicFile(const fs::path& folder);
    ~AtomicFile() override;
    void commit(const fs::path& name);
};

// Keeps other threads and processes out until it is dropped or its process dies. `path` must exist.
class FileLock : Immovable {
public:
    explicit FileLock(const fs::path& path);

private:
    File file_;
};

// A folder that is removed, with what it holds, unless it was renamed away. Making one also clears away those that
// killed processes left beside it.
class StagingFolder : Immovable {
public:
    explicit StagingFolder(const fs::path& parent);
    ~StagingFolder();
    const fs::path& path() const { return path_; }

private:
    fs::path path_;
    FileLock in_use_;
};

// What the names of unfinished files and folders start with.
constexpr std::string_view unfinished_prefix = ".cudalayer-tmp-";

bool is_readable_file(const fs::path& path);
// Refuses a file of more than `limit` bytes. Reads pipes too.
std::string read_file(const fs::path& path, std::uint64_t limit);
// As read_file, for a file that a person saved: the result is UTF-8 with no byte-order mark.
std::string read_text(const fs::path& path, std::uint64_t limit);
void write_file(const fs::path& path, std::string_view bytes);
// With a leading "~/" expanded, which a shell leaves as it is in --option=~/x, and a spec has no shell for.
// Refuses C:\x, which here would be one odd name in the current folder.
fs::path typed_path(const std::string& typed);
// `path` made absolute, with no trailing slash.
fs::path full_path(const fs::path& path);

}  // namespace cudalayer
