#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "layers/util/digest.hpp"
#include "layers/util/image_path.hpp"
#include "layers/util/readable.hpp"

namespace cudalayer {

namespace fs = std::filesystem;

// An open file. Errors name it.
class File : public Sink, public Readable {
public:
    enum class Mode {
        Read,
        Create,    // empties a file that exists
        Nameless,  // a new file that goes when it is closed, even by a process that is killed
    };
    explicit File(const fs::path& path, Mode mode = Mode::Read) { open(path, mode); }
    ~File() override;

    void write(std::string_view bytes) override;
    std::uint64_t size() override;
    void read_into(std::uint64_t offset, std::span<char> out) override;
    // Reads on from where the last such call ended, as a pipe needs. Returns 0 at the end.
    std::size_t read_next(std::span<char> out);
    void sync();
    // The system's number or handle for it.
    std::intptr_t handle() const { return handle_; }
    const fs::path& path() const { return path_; }

protected:
    File() = default;
    // Closes what was open before.
    void open(const fs::path& path, Mode mode);

private:
    fs::path path_;
    std::intptr_t handle_ = -1;
};

bool is_readable_file(const fs::path& path);
// True for a program that this user may run, or a folder that they may go through.
bool is_executable(const fs::path& path);
// The owner's, whoever asks. Windows has none.
inline bool has_execute_bit(const fs::path& path) {
    return (fs::status(path).permissions() & fs::perms::owner_exec) != fs::perms::none;
}
bool is_writable_folder(const fs::path& path);
// Refuses a file of more than `limit` bytes. Reads pipes too.
std::string read_file(const fs::path& path, std::uint64_t limit);
// As read_file, for a file that a person saved: the result is UTF-8 with no byte-order mark.
std::string read_text(const fs::path& path, std::uint64_t limit);
// Text that changes whenever the file does, even where its time is set back. Nothing for a file that changed so lately
// that a further change might not show.
std::optional<std::string> change_stamp(const fs::path& path);

// The files that standard output and standard error go to, as far as the system tells.
std::vector<fs::path> redirected_outputs();

// Gives a file another name, in place of what had it.
void rename_over(const fs::path& from, const fs::path& to);

BlobId hash_file(const fs::path& path);
// False where the folder holds something, or is no folder.
bool remove_if_empty(const fs::path& folder);

// With a leading "~/" expanded, which a shell leaves as it is in --option=~/x, and a spec has no shell for.
// Linux refuses C:\x, which there would be one odd name in the current folder.
fs::path typed_path(const std::string& typed);
// True on Windows for text that starts with a drive or holds a backslash, and so can only be a path.
bool is_windows_path(std::string_view typed);
// `path` made absolute, with no trailing slash.
fs::path full_path(const fs::path& path);
// `path` as seen from `folder`, by their text alone. Nothing where it lies outside.
std::optional<ImagePath> path_within(const fs::path& path, const fs::path& folder);
// Where writing to `path` would land: at the end of its symbolic links, whether or not a file is there yet.
fs::path link_target(const fs::path& path);

}  // namespace cudalayer
