#include "layers/os/staging.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>

#include "layers/base/task.hpp"
#include "layers/base/text.hpp"
#include "layers/os/failure.hpp"

namespace cudalayer {
namespace {

constexpr std::string_view unfinished_prefix = ".cudalayer-tmp-";
constexpr std::size_t unfinished_digits = 16;

fs::path unfinished_name(const fs::path& folder) {
    std::random_device random;
    return folder / fmt::format("{}{:08x}{:08x}", unfinished_prefix, random(), random());
}

// False once the file was removed or replaced, after which a lock on it keeps no one out.
bool still_has_its_name(const File& file) {
    struct stat opened {};
    struct stat named {};
    return ::fstat(file.descriptor(), &opened) == 0 && ::stat(file.path().c_str(), &named) == 0 &&
           opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

// False where remove_abandoned() in another process came between making the file and locking it. A file system
// without locks needs none here, since nothing on it is ever taken for abandoned.
bool mark_in_use(const File& file) {
    const bool taken = ::flock(file.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    return !taken && still_has_its_name(file);
}

// False where the path vanished just now.
bool open_if_present(std::optional<File>& file, const fs::path& path) {
    try {
        file.emplace(path);
        return true;
    } catch (const Error&) {
        if (fs::exists(path)) throw;
        return false;
    }
}

}  // namespace

FileLock::FileLock(const fs::path& path, const std::function<void()>& create) {
    do {
        check_cancelled();
        create();
        if (!open_if_present(file_, path)) continue;
        while (::flock(file_->descriptor(), LOCK_EX | LOCK_NB) != 0) {
            if (errno != EWOULDBLOCK) throw system_failure("lock", path.string());
            sleep_for(std::chrono::milliseconds(20));
        }
    } while (!file_ || !still_has_its_name(*file_));
}

AtomicFile::AtomicFile(const fs::path& folder) {
    if (!is_writable_folder(folder)) throw system_failure("write in", folder.string());
    do {
        open(unfinished_name(folder), Mode::Create);
    } while (!mark_in_use(*this));
}

AtomicFile::~AtomicFile() { ::unlink(path().c_str()); }

void AtomicFile::commit(const fs::path& name) {
    if (::rename(path().c_str(), name.c_str()) != 0) throw system_failure("create", name.string());
}

Replacement::Replacement(const fs::path& path) : target_(link_target(path)), file_(target_.parent_path()) {
    remove_abandoned(target_.parent_path());
    struct stat earlier {};
    if (::stat(target_.c_str(), &earlier) != 0) return;
    if (!S_ISREG(earlier.st_mode)) throw Error("{} is not a regular file", path.string()).usage();
    // Only root may give a file away. Where not even the group can stay, ours must not gain its rights.
    const bool group_kept = ::fchown(file_.descriptor(), earlier.st_uid, earlier.st_gid) == 0 ||
                            ::fchown(file_.descriptor(), -1, earlier.st_gid) == 0;
    // Some file systems have no modes to keep.
    ::fchmod(file_.descriptor(), earlier.st_mode & (group_kept ? 0777U : 0707U));
}

void write_file(const fs::path& path, std::string_view bytes) {
    Replacement file(path);
    file.write(bytes);
    file.sync();
    file.commit();
}

std::shared_ptr<File> nameless_file(const fs::path& folder) {
    auto file = std::make_shared<AtomicFile>(folder);
    ::fchmod(file->descriptor(), 0600);
    ::unlink(file->path().c_str());
    return file;
}

StagingFolder::StagingFolder(const fs::path& parent) {
    do {
        path_ = unfinished_name(parent);
        if (::mkdir(path_.c_str(), 0777) != 0) throw system_failure("write in", parent.string());
    } while (!open_if_present(lock_, path_) || !mark_in_use(*lock_));
}

StagingFolder::~StagingFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

bool is_unfinished(const fs::path& path) {
    const auto name = path.filename().string();
    return name.size() == unfinished_prefix.size() + unfinished_digits && name.starts_with(unfinished_prefix) &&
           parse_number(name.substr(unfinished_prefix.size()), 16);
}

void remove_abandoned(const fs::path& folder) {
    std::error_code gone;
    for (const auto& entry : fs::directory_iterator(folder, gone)) {
        if (!is_unfinished(entry.path())) continue;
        const int descriptor = ::open(entry.path().c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        if (descriptor < 0) continue;
        if (::flock(descriptor, LOCK_EX | LOCK_NB) == 0) fs::remove_all(entry.path(), gone);
        ::close(descriptor);
    }
}

}  // namespace cudalayer
