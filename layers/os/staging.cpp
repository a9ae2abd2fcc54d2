#include "layers/os/staging.hpp"

#include <random>

#include "layers/os/claim.hpp"
#include "layers/os/failure.hpp"
#include "layers/util/task.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {
namespace {

constexpr std::string_view unfinished_prefix = ".cudalayer-tmp-";
constexpr std::size_t unfinished_digits = 16;

fs::path unfinished_name(const fs::path& folder) {
    std::random_device random;
    return folder / fmt::format("{}{:08x}{:08x}", unfinished_prefix, random(), random());
}

// False where remove_abandoned() in another process came between making the file and claiming it. A file system
// without locks needs none here, since nothing on it is ever taken for abandoned.
bool mark_in_use(const fs::path& path, std::shared_ptr<void>& held) {
    const auto claim = try_to_claim(path);
    held = claim.held;
    return !claim.is_busy();
}

void check_writable(const fs::path& folder) {
    if (!is_writable_folder(folder)) throw_system_failure("write in", folder);
}

}  // namespace

FileLock::FileLock(const fs::path& path, const std::function<void()>& create) {
    while (true) {
        check_cancelled();
        create();
        const auto claim = try_to_claim(path);
        if (claim.failure) throw_system_failure("lock", path.string(), claim.failure);
        claim_ = claim.held;
        if (claim_) return;
        sleep_for(std::chrono::milliseconds(20));
    }
}

AtomicFile::AtomicFile(const fs::path& folder) {
    check_writable(folder);
    do {
        open(unfinished_name(folder), Mode::Create);
    } while (!mark_in_use(path(), claim_));
}

AtomicFile::~AtomicFile() {
    std::error_code committed;
    fs::remove(path(), committed);
}

void AtomicFile::commit(const fs::path& name) {
    rename_over(path(), name);
    claim_.reset();
}

Replacement::Replacement(const fs::path& path) : target_(link_target(path)), file_(target_.parent_path()) {
    remove_abandoned(target_.parent_path());
    std::error_code absent;
    if (!fs::exists(target_, absent)) return;
    if (!fs::is_regular_file(target_)) throw Error("{} is not a regular file", path.string()).usage();
    copy_rights(target_, file_);
}

void write_file(const fs::path& path, std::string_view bytes) {
    Replacement file(path);
    file.write(bytes);
    file.sync();
    file.commit();
}

std::shared_ptr<File> nameless_file(const fs::path& folder) {
    check_writable(folder);
    return std::make_shared<File>(unfinished_name(folder), File::Mode::Nameless);
}

StagingFolder::StagingFolder(const fs::path& parent) {
    do {
        path_ = unfinished_name(parent);
        std::error_code refused;
        fs::create_directory(path_, refused);
        if (refused) throw_system_failure("write in", parent.string(), refused);
    } while (!mark_in_use(path_, claim_));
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
        if (!is_unfinished(entry.path()) || entry.is_symlink(gone)) continue;
        if (const auto claim = try_to_claim(entry.path()); claim.held) fs::remove_all(entry.path(), gone);
    }
}

}  // namespace cudalayer
