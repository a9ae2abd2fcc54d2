#include "layers/os/file.hpp"

#include <fcntl.h>
#include <iconv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "layers/base/json.hpp"
#include "layers/base/task.hpp"
#include "layers/base/text.hpp"
#include "layers/os/failure.hpp"
#include "layers/os/system.hpp"

namespace cudalayer {
namespace {

[[noreturn]] void fail(std::string_view action, const fs::path& path) {
    const int code = errno;
    throw system_failure(action, path.string(), code);
}

// Where the bytes stop being UTF-16, the text ends in a byte that is not UTF-8.
std::string from_utf16(std::string bytes) {
    const Handle<void, iconv_close> converter(iconv_open("UTF-8", "UTF-16"));
    std::string text(bytes.size() * 2, '\0');
    char* in = bytes.data();
    char* out = text.data();
    std::size_t in_left = bytes.size();
    std::size_t out_left = text.size();
    iconv(converter.get(), &in, &in_left, &out, &out_left);
    text.resize(text.size() - out_left);
    return in_left == 0 ? text : text + '\xff';
}

}  // namespace

void File::open(const fs::path& path, Mode mode) {
    if (descriptor_ >= 0) ::close(descriptor_);
    path_ = path;
    const int flags = mode == Mode::Read ? O_RDONLY : O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW;
    descriptor_ = mode == Mode::Memory ? ::memfd_create(path_.c_str(), MFD_CLOEXEC)
                                       : ::open(path_.c_str(), flags | O_CLOEXEC, 0666);
    if (descriptor_ < 0) fail(mode == Mode::Read ? "open" : "create", path_);
}

File::~File() {
    if (descriptor_ >= 0) ::close(descriptor_);
}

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

bool is_executable(const fs::path& path) { return ::access(path.c_str(), X_OK) == 0; }

bool is_writable_folder(const fs::path& path) { return ::access((path / ".").c_str(), W_OK | X_OK) == 0; }

std::optional<std::string> change_stamp(const fs::path& path) {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0 || status.st_ctim.tv_sec + 2 >= std::time(nullptr)) return std::nullopt;
    return fmt::format("{} {} {} {}.{} {}.{}", status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec,
                       status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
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
    auto text = read_file(path, limit);
    // PowerShell's `>` writes UTF-16 with a byte-order mark.
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) text = from_utf16(std::move(text));
    std::size_t number = 1;
    for (std::string_view rest = text; !rest.empty(); ++number) {
        const auto line = rest.substr(0, rest.find('\n'));
        if (!is_utf8(line))
            throw Error("{}:{}: not valid UTF-8", path.string(), number).hint("save the file as UTF-8").usage();
        rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    }
    return text.starts_with("\xef\xbb\xbf") ? text.substr(3) : text;
}

BlobId hash_file(const fs::path& path) {
    HashSink hash;
    File(path).copy_all(hash);
    return hash.finish();
}

bool remove_if_empty(const fs::path& folder) { return ::rmdir(folder.c_str()) == 0; }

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

fs::path link_target(const fs::path& path) {
    constexpr int max_links = 40;
    auto target = fs::absolute(path);
    if (!target.has_filename()) target = target.parent_path();
    std::error_code absent;
    for (int links = 0; fs::is_symlink(target, absent); ++links) {
        if (links == max_links) throw system_failure("follow", path.string(), ELOOP);
        target = target.parent_path() / fs::read_symlink(target);
        if (!target.has_filename()) target = target.parent_path();
    }
    // Only the file system knows where ".." leads from a linked folder.
    const bool climbs = contains(target, "..");
    return full_path(climbs ? fs::weakly_canonical(target) : target);
}

}  // namespace cudalayer
