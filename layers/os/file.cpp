#include "layers/os/file.hpp"

#include <fcntl.h>
#include <iconv.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>

#include "layers/base/error.hpp"
#include "layers/base/task.hpp"
#include "layers/base/text.hpp"

namespace cudalayer {
namespace {

[[noreturn]] void fail(std::string_view action, const fs::path& path) {
    throw Error("cannot {} {}: {}", action, path.string(), std::generic_category().message(errno));
}

fs::path unfinished_name(const fs::path& folder) {
    std::random_device random;
    return folder / fmt::format("{}{:08x}{:08x}", unfinished_prefix, random(), random());
}

fs::path new_folder(const fs::path& parent) {
    auto path = unfinished_name(parent);
    if (::mkdir(path.c_str(), 0777) != 0) fail("write in", parent);
    return path;
}

}  // namespace

std::string Readable::read(std::uint64_t offset, std::size_t length) {
    std::string bytes(length, '\0');
    read_into(offset, bytes);
    return bytes;
}

void Readable::copy(std::uint64_t offset, std::uint64_t length, Sink& out) {
    std::string buffer;
    for (std::uint64_t done = 0; done < length; done += buffer.size()) {
        check_cancelled();
        buffer.resize(std::min<std::uint64_t>(chunk_size, length - done));
        read_into(offset + done, buffer);
        out.write(buffer);
    }
}

void MemoryBytes::read_into(std::uint64_t offset, std::span<char> out) {
    if (offset > size() || out.size() > size() - offset) throw Error("the data ends too early");
    bytes_.copy(out.data(), out.size(), offset);
}

File::File(const fs::path& path, Mode mode) : path_(mode == Mode::Spool ? unfinished_name(path) : path) {
    const int flags = mode == Mode::Read ? O_RDONLY : O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW;
    descriptor_ = mode == Mode::Memory ? ::memfd_create(path_.c_str(), MFD_CLOEXEC)
                                       : ::open(path_.c_str(), flags | O_CLOEXEC, mode == Mode::Spool ? 0600 : 0666);
    if (descriptor_ < 0) fail(mode == Mode::Read ? "open" : "create", path_);
    if (mode == Mode::Spool) ::unlink(path_.c_str());
}

File::~File() { ::close(descriptor_); }

void File::write(std::string_view bytes) {
    while (!bytes.empty()) {
        const auto written = ::write(descriptor_, bytes.data(), bytes.size());
        if (written < 0) fail("write", path_);
        bytes.remove_prefix(written);
    }
}

std::uint64_t File::size() {
    struct stat status {};
    if (::fstat(descriptor_, &status) != 0) fail("read", path_);
    return status.st_size;
}

void File::read_into(std::uint64_t offset, std::span<char> out) {
    while (!out.empty()) {
        const auto count = ::pread(descriptor_, out.data(), out.size(), static_cast<off_t>(offset));
        if (count < 0) fail("read", path_);
        if (count == 0) throw Error("the file ends too early");
        out = out.subspan(count);
        offset += count;
    }
}

void File::sync() {
    if (::fdatasync(descriptor_) != 0) fail("write", path_);
}

AtomicFile::AtomicFile(const fs::path& folder) : File(unfinished_name(folder), Mode::Create) {}

AtomicFile::~AtomicFile() { ::unlink(path().c_str()); }

void AtomicFile::commit(const fs::path& name) {
    if (::rename(path().c_str(), name.c_str()) != 0) fail("create", name);
}

StagingFolder::StagingFolder(const fs::path& parent) : path_(new_folder(parent)), in_use_(path_) {
    std::error_code gone;
    for (const auto& entry : fs::directory_iterator(parent, gone)) {
        // A new one is not locked yet.
        if (!entry.path().filename().string().starts_with(unfinished_prefix) || !entry.is_directory(gone) ||
            fs::file_time_type::clock::now() - entry.last_write_time(gone) < std::chrono::minutes(1)) {
            continue;
        }
        const int descriptor = ::open(entry.path().c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
        if (::flock(descriptor, LOCK_EX | LOCK_NB) == 0) fs::remove_all(entry.path(), gone);
        ::close(descriptor);
    }
}

StagingFolder::~StagingFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

FileLock::FileLock(const fs::path& path) : file_(path) {
    while (::flock(file_.descriptor(), LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK) fail("lock", path);
        sleep_for(std::chrono::milliseconds(20));
    }
}

bool is_readable_file(const fs::path& path) {
    std::error_code absent;
    return fs::is_regular_file(path, absent) && ::access(path.c_str(), R_OK) == 0;
}

std::string read_file(const fs::path& path, std::uint64_t limit) {
    const File file(path);
    std::string bytes;
    std::string buffer(16384, '\0');
    while (const auto count = ::read(file.descriptor(), buffer.data(), buffer.size())) {
        if (count < 0) fail("read", path);
        bytes.append(buffer, 0, count);
        if (bytes.size() > limit) throw Error("{} is over the limit of {}", path.string(), human_size(limit)).usage();
    }
    return bytes;
}

std::string read_text(const fs::path& path, std::uint64_t limit) {
    auto bytes = read_file(path, limit);
    // PowerShell's `>` writes UTF-16 with a byte-order mark.
    const bool wide = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
    const Handle<void, iconv_close> converter(iconv_open("UTF-8", wide ? "UTF-16" : "UTF-8"));
    std::string text(bytes.size() * 2, '\0');
    char* in = bytes.data();
    char* out = text.data();
    std::size_t in_left = bytes.size();
    std::size_t out_left = text.size();
    iconv(converter.get(), &in, &in_left, &out, &out_left);
    text.resize(text.size() - out_left);
    if (in_left > 0) {
        throw Error("{}:{}: not valid UTF-8", path.string(), std::count(text.begin(), text.end(), '\n') + 1)
            .hint("save the file as UTF-8")
            .usage();
    }
    return text.starts_with("\xef\xbb\xbf") ? text.substr(3) : text;
}

void write_file(const fs::path& path, std::string_view bytes) {
    AtomicFile file(full_path(path).parent_path());
    file.write(bytes);
    file.sync();
    file.commit(path);
}

fs::path typed_path(const std::string& typed) {
    if (matches_any(typed, {R"([A-Za-z]:[\\/]*)"})) {
        throw Error("{} is a Windows path", typed).hint("in WSL, drive C: is /mnt/c").usage();
    }
    return typed.starts_with("~/") ? environment("HOME") + typed.substr(1) : typed;
}

fs::path full_path(const fs::path& path) {
    const auto full = fs::absolute(path).lexically_normal();
    return full.has_filename() ? full : full.parent_path();
}

}  // namespace cudalayer
