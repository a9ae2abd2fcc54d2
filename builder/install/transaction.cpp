#include "builder/install/transaction.hpp"

#include <unistd.h>

#include "layers/base/error.hpp"
#include "layers/base/task.hpp"
#include "layers/pack/tar.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t max_journal_size = 256'000'000;

void move(const fs::path& from, const fs::path& to) {
    fs::create_directories(to.parent_path());
    fs::rename(from, to);
}

}  // namespace

FolderTransaction::FolderTransaction(const fs::path& folder)
    : folder_(folder), work_(folder / ".cudalayer-install"), created_(fs::create_directories(folder)), lock_(folder) {
    roll_back();
}

FolderTransaction::~FolderTransaction() {
    try {
        roll_back();
        if (created_) ::rmdir(folder_.c_str());
    } catch (const std::exception&) {
        return;  // the journal stays, so the next install tries again
    }
}

fs::path FolderTransaction::stage(const std::string& path) const {
    auto staged = work_ / "new" / path;
    fs::create_directories(staged.parent_path());
    return staged;
}

void FolderTransaction::commit(const Strings& removed, const Strings& added) {
    fs::create_directories(work_);
    write_file(work_ / "journal", join(added, "\n"));
    for (const auto& path : removed) move(folder_ / path, work_ / "old" / path);
    drop_empty_folders(removed);
    for (const auto& path : added) {
        check_cancelled();
        move(work_ / "new" / path, folder_ / path);
    }
    fs::remove(work_ / "journal");
}

// Each step can be repeated, since this too may be killed.
void FolderTransaction::roll_back() const {
    if (fs::exists(work_ / "journal")) {
        const auto added = split(read_file(work_ / "journal", max_journal_size), "\n");
        for (const auto& path : added) {
            const bool moved = !fs::exists(fs::symlink_status(work_ / "new" / path));
            if (moved && fs::exists(fs::symlink_status(folder_ / path))) move(folder_ / path, work_ / "new" / path);
        }
        drop_empty_folders(added);
        std::error_code none;
        for (const auto& entry : fs::recursive_directory_iterator(work_ / "old", none)) {
            const auto path = entry.path().lexically_relative(work_ / "old");
            if (!fs::is_directory(entry.symlink_status())) move(entry.path(), folder_ / path);
        }
        fs::remove(work_ / "journal");
    }
    fs::remove_all(work_);
}

void FolderTransaction::drop_empty_folders(const Strings& paths) const {
    for (const auto& path : paths) {
        auto folder = parent_of(path);
        while (!folder.empty() && ::rmdir((folder_ / folder).c_str()) == 0) folder = parent_of(folder);
    }
}

}  // namespace cudalayer
