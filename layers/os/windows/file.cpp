#include "layers/os/file.hpp"

// clang-format off: the other headers of Windows need its main one first
#include <aclapi.h>

#include "layers/os/windows/win32.hpp"
// clang-format on

#include <bit>

#include "layers/os/claim.hpp"
#include "layers/os/failure.hpp"
#include "layers/util/task.hpp"

namespace cudalayer {
namespace {

// As on Linux, an open file may be renamed or removed.
constexpr DWORD share_all = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

HANDLE handle_of(const File& file) { return std::bit_cast<HANDLE>(file.handle()); }

DWORD piece_of(std::size_t size) { return static_cast<DWORD>(std::min<std::size_t>(size, 1U << 30U)); }

OVERLAPPED at_offset(std::uint64_t offset) {
    OVERLAPPED place{};
    place.Offset = static_cast<DWORD>(offset);
    place.OffsetHigh = static_cast<DWORD>(offset >> 32U);
    return place;
}

std::shared_ptr<void> open_existing(const fs::path& path, DWORD access) {
    return owned(
        CreateFileW(path.c_str(), access, share_all, nullptr, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr));
}

}  // namespace

std::error_code last_failure() { return {static_cast<int>(GetLastError()), std::system_category()}; }

void File::open(const fs::path& path, Mode mode) {
    if (handle_ != -1) CloseHandle(handle_of(*this));
    path_ = path;
    const bool reads = mode == Mode::Read;
    // A nameless file keeps its name here while it is open, so no one else may touch it.
    const bool is_nameless = mode == Mode::Nameless;
    handle_ = std::bit_cast<std::intptr_t>(CreateFileW(
        path_.c_str(), reads ? GENERIC_READ : GENERIC_READ | GENERIC_WRITE, is_nameless ? 0 : share_all, nullptr,
        reads ? OPEN_EXISTING : CREATE_ALWAYS,
        is_nameless ? FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE : FILE_ATTRIBUTE_NORMAL, nullptr));
    if (handle_ == -1) throw_system_failure(reads ? "open" : "create", path_);
}

File::~File() {
    if (handle_ != -1) CloseHandle(handle_of(*this));
}

// A read at an offset moves the handle's position, so every write says that it goes to the end.
void File::write(std::string_view bytes) {
    while (!bytes.empty()) {
        auto end = at_offset(UINT64_MAX);
        DWORD written = 0;
        if (WriteFile(handle_of(*this), bytes.data(), piece_of(bytes.size()), &written, &end) == 0)
            throw_system_failure("write", path_);
        bytes.remove_prefix(written);
    }
}

std::uint64_t File::size() {
    LARGE_INTEGER size{};
    if (GetFileSizeEx(handle_of(*this), &size) == 0) throw_system_failure("read", path_);
    return size.QuadPart;
}

void File::read_into(std::uint64_t offset, std::span<char> out) {
    while (!out.empty()) {
        auto place = at_offset(offset);
        DWORD count = 0;
        if (ReadFile(handle_of(*this), out.data(), piece_of(out.size()), &count, &place) == 0 &&
            GetLastError() != ERROR_HANDLE_EOF)
            throw_system_failure("read", path_);
        if (count == 0) throw Error("the file ends too early");
        out = out.subspan(count);
        offset += count;
    }
}

std::size_t File::read_next(std::span<char> out) {
    DWORD count = 0;
    if (ReadFile(handle_of(*this), out.data(), piece_of(out.size()), &count, nullptr) == 0 &&
        GetLastError() != ERROR_BROKEN_PIPE)
        throw_system_failure("read", path_);
    return count;
}

void File::sync() {
    if (FlushFileBuffers(handle_of(*this)) == 0) throw_system_failure("write", path_);
}

bool is_readable_file(const fs::path& path) {
    std::error_code absent;
    return fs::is_regular_file(path, absent) && open_existing(path, GENERIC_READ) != nullptr;
}

bool is_executable(const fs::path& path) { return open_existing(path, FILE_EXECUTE) != nullptr; }

bool is_writable_folder(const fs::path& path) {
    return open_existing(path, FILE_ADD_FILE) != nullptr && fs::is_directory(path);
}

std::optional<std::string> change_stamp(const fs::path& path) {
    constexpr std::int64_t two_seconds = 20'000'000;
    const auto file = open_existing(path, FILE_READ_ATTRIBUTES);
    FILE_BASIC_INFO times{};
    BY_HANDLE_FILE_INFORMATION identity{};
    if (!file || GetFileInformationByHandleEx(file.get(), FileBasicInfo, &times, sizeof times) == 0 ||
        GetFileInformationByHandle(file.get(), &identity) == 0)
        return std::nullopt;
    FILETIME now{};
    GetSystemTimeAsFileTime(&now);
    // FAT keeps no time of change.
    const auto changed = times.ChangeTime.QuadPart;
    if (changed == 0 || changed + two_seconds >= std::bit_cast<std::int64_t>(now)) return std::nullopt;
    return fmt::format("{} {}.{} {}.{} {} {}", identity.dwVolumeSerialNumber, identity.nFileIndexHigh,
                       identity.nFileIndexLow, identity.nFileSizeHigh, identity.nFileSizeLow,
                       times.LastWriteTime.QuadPart, changed);
}

std::vector<fs::path> redirected_outputs() {
    constexpr DWORD longest_path = 32768;
    std::vector<fs::path> files;
    for (const DWORD stream : {STD_OUTPUT_HANDLE, STD_ERROR_HANDLE}) {
        if (GetFileType(GetStdHandle(stream)) != FILE_TYPE_DISK) continue;
        std::wstring name(longest_path, L'\0');
        name.resize(GetFinalPathNameByHandleW(GetStdHandle(stream), name.data(), longest_path, 0));
        // It starts with \\?\, which no path that is compared with it has.
        if (name.find(L':') == 5) name.erase(0, 4);
        std::error_code no_file;
        if (auto file = fs::canonical(name, no_file); !no_file) files.push_back(std::move(file));
    }
    return files;
}

// A file that is open cannot be replaced, and virus scanners open every new one for a moment.
void rename_over(const fs::path& from, const fs::path& to) {
    constexpr int max_tries = 40;
    for (int tries = 1; MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING) == 0; ++tries) {
        const bool is_in_use = GetLastError() == ERROR_ACCESS_DENIED || GetLastError() == ERROR_SHARING_VIOLATION;
        if (!is_in_use || tries == max_tries) throw_system_failure("create", to);
        sleep_for(std::chrono::milliseconds(50));
    }
}

// RemoveDirectory would also take a link to a folder, whatever that holds.
bool remove_if_empty(const fs::path& folder) {
    return (GetFileAttributesW(folder.c_str()) & FILE_ATTRIBUTE_REPARSE_POINT) == 0 &&
           RemoveDirectoryW(folder.c_str()) != 0;
}

// A folder cannot be locked here. So a claim is an event that is named after the path, and that exists while it lasts.
Claim try_to_claim(const fs::path& path) {
    std::error_code absent;
    auto real = fs::canonical(path, absent).wstring();
    if (absent) return fs::exists(path) ? Claim{.failure = absent} : Claim();
    CharUpperW(real.data());
    const fs::path name = "Global\\cudalayer-" + Digest::of(fs::path(real).string()).hex();
    SetLastError(ERROR_SUCCESS);
    auto* event = CreateEventW(nullptr, FALSE, FALSE, name.c_str());
    const auto outcome = last_failure();
    auto held = owned(event);
    if (outcome.value() == ERROR_ALREADY_EXISTS || outcome.value() == ERROR_ACCESS_DENIED || !fs::exists(path))
        return {};
    return held ? Claim{std::move(held)} : Claim{.failure = outcome};
}

void copy_rights(const fs::path& earlier, const File& file) {
    PACL rights = nullptr;
    PSECURITY_DESCRIPTOR whole = nullptr;
    if (GetNamedSecurityInfoW(earlier.c_str(), SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, nullptr, nullptr, &rights,
                              nullptr, &whole) != ERROR_SUCCESS)
        return;
    const Handle<void, LocalFree> held(whole);
    // Some file systems have no rights to keep.
    SetFileSecurityW(file.path().c_str(), DACL_SECURITY_INFORMATION, whole);
}

}  // namespace cudalayer
