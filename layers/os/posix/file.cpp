#include "layers/os/file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "layers/os/claim.hpp"
#include "layers/os/failure.hpp"

namespace cudalayer {
namespace {

int descriptor_of(const File& file) { return static_cast<int>(file.handle()); }

// False once the file was removed or replaced, after which a lock on it keeps no one out.
bool still_has_the_name(int descriptor, const fs::path& path) {
    struct stat opened {};
    struct stat named {};
    return ::fstat(descriptor, &opened) == 0 && ::stat(path.c_str(), &named) == 0 && opened.st_dev == named.st_dev &&
           opened.st_ino == named.st_ino;
}

}  // namespace

std::error_code last_failure() { return {errno, std::generic_category()}; }

void File::open(const fs::path& path, Mode mode) {
    if (handle_ >= 0) ::close(descriptor_of(*this));
    path_ = path;
    const int flags = mode == Mode::Read ? O_RDONLY : O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW;
    handle_ = ::open(path_.c_str(), flags | O_CLOEXEC, mode == Mode::Nameless ? 0600 : 0666);
    if (handle_ < 0) throw_system_failure(mode == Mode::Read ? "open" : "create", path_);
    if (mode == Mode::Nameless) ::unlink(path_.c_str());
}

File::~File() {
    if (handle_ >= 0) ::close(descriptor_of(*this));
}

void File::write(std::string_view bytes) {
    while (!bytes.empty()) {
        const auto written = ::write(descriptor_of(*this), bytes.data(), bytes.size());
        if (written < 0) throw_system_failure("write", path_);
        bytes.remove_prefix(written);
    }
}

std::uint64_t File::size() {
    struct stat status {};
    if (::fstat(descriptor_of(*this), &status) != 0) throw_system_failure("read", path_);
    return status.st_size;
}

void File::read_into(std::uint64_t offset, std::span<char> out) {
    while (!out.empty()) {
        const auto count = ::pread(descriptor_of(*this), out.data(), out.size(), static_cast<off_t>(offset));
        if (count < 0) throw_system_failure("read", path_);
        if (count == 0) throw Error("the file ends too early");
        out = out.subspan(count);
        offset += count;
    }
}

std::size_t File::read_next(std::span<char> out) {
    const auto count = ::read(descriptor_of(*this), out.data(), out.size());
    if (count < 0) throw_system_failure("read", path_);
    return count;
}

void File::sync() {
    if (::fdatasync(descriptor_of(*this)) != 0) throw_system_failure("write", path_);
}

bool is_readable_file(const fs::path& path) {
    std::error_code absent;
    return fs::is_regular_file(path, absent) && ::access(path.c_str(), R_OK) == 0;
}

bool is_executable(const fs::path& path) { return ::access(path.c_str(), X_OK) == 0; }

bool is_writable_folder(const fs::path& path) { return ::access((path / ".").c_str(), W_OK | X_OK) == 0; }

std::optional<std::string> change_stamp(const fs::path& path) {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0 || status.st_ctim.tv_sec + 2 >= std::time(nullptr)) return std::nullopt;
    return fmt::format("{} {} {} {}.{} {}.{}", status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec,
                       status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

std::vector<fs::path> redirected_outputs() {
    std::vector<fs::path> files;
    for (const auto* stream : {"/proc/self/fd/1", "/proc/self/fd/2"}) {
        std::error_code no_file;
        if (auto file = fs::canonical(stream, no_file); !no_file) files.push_back(std::move(file));
    }
    return files;
}

void rename_over(const fs::path& from, const fs::path& to) {
    if (::rename(from.c_str(), to.c_str()) != 0) throw_system_failure("create", to);
}

bool remove_if_empty(const fs::path& folder) { return ::rmdir(folder.c_str()) == 0; }

Claim try_to_claim(const fs::path& path) {
    const int descriptor = ::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0) return errno == ENOENT ? Claim() : Claim{.failure = last_failure()};
    const std::shared_ptr<int> held(new int(descriptor), [](const int* each) {
        ::close(*each);
        delete each;
    });
    if (::flock(descriptor, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK ? Claim() : Claim{.failure = last_failure()};
    return still_has_the_name(descriptor, path) ? Claim{held} : Claim();
}

void copy_rights(const fs::path& earlier, const File& file) {
    struct stat status {};
    if (::stat(earlier.c_str(), &status) != 0) return;
    // Only root may give a file away. Where not even the group can stay, ours must not gain its rights.
    const bool group_kept = ::fchown(descriptor_of(file), status.st_uid, status.st_gid) == 0 ||
                            ::fchown(descriptor_of(file), -1, status.st_gid) == 0;
    // Some file systems have no modes to keep.
    ::fchmod(descriptor_of(file), status.st_mode & (group_kept ? 0777U : 0707U));
}

}  // namespace cudalayer
