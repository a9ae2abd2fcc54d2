#include "builder/stages/install/transaction.hpp"

#include "layers/util/error.hpp"
#include "layers/util/task.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t max_journal_size = 256'000'000;

constexpr auto work_folder = ".cudalayer-install";

bool is_present(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }

// Tells a staged file from one that a user wrote in its place after the install was killed.
std::string stamp_of(const fs::path& path) {
    if (fs::is_symlink(path)) return Digest::of(fs::read_symlink(path).string()).brief();
    return fs::is_regular_file(path) ? fmt::format("{}", fs::last_write_time(path).time_since_epoch().count()) : "none";
}

void move(const fs::path& from, const fs::path& to) {
    fs::create_directories(to.parent_path());
    fs::rename(from, to);
}

}  // namespace

FolderTransaction::FolderTransaction(const fs::path& folder)
    : folder_(link_target(folder)), work_(folder_ / work_folder), lock_(folder_, [this] { create_folder(); }) {
    roll_back();
}

void FolderTransaction::create_folder() {
    for (auto missing = folder_; !fs::exists(missing); missing = missing.parent_path()) created_.push_back(missing);
    fs::create_directories(folder_);
}

void FolderTransaction::settle(const fs::path& folder) {
    std::error_code absent;
    if (!fs::exists(folder / work_folder / "journal", absent)) return;
    if (!is_writable_folder(folder)) {
        throw Error("an install in {} is under way or was killed, so its files may be missing", folder.string())
            .hint("its owner's next `cudalayer install` mends it");
    }
    const FolderTransaction undone(folder);
}

FolderTransaction::~FolderTransaction() {
    try {
        roll_back();
        for (const auto& folder : created_) remove_if_empty(folder);
    } catch (const std::exception&) {
        return;  // the journal stays, so the next install tries again
    }
}

fs::path FolderTransaction::stage(const ImagePath& path) const {
    auto staged = work_ / "new" / path.str();
    fs::create_directories(staged.parent_path());
    return staged;
}

void FolderTransaction::commit(const std::vector<ImagePath>& removed, const std::vector<ImagePath>& added) {
    fs::create_directories(work_);
    std::string journal;
    for (const auto& path : added) journal += fmt::format("{}\t{}\n", path.str(), stamp_of(work_ / "new" / path.str()));
    write_file(work_ / "journal", journal);
    for (const auto& path : removed) move(folder_ / path.str(), work_ / "old" / path.str());
    drop_empty_folders(removed);
    for (const auto& path : added) {
        check_cancelled();
        move(work_ / "new" / path.str(), folder_ / path.str());
    }
    fs::remove(work_ / "journal");
}

// Each step can be repeated, since this too may be killed.
void FolderTransaction::roll_back() const {
    if (fs::exists(work_ / "journal")) {
        std::vector<ImagePath> added;
        for (const auto& line : split(read_file(work_ / "journal", max_journal_size), "\n")) {
            const auto [path, stamp] = split_once(line, "\t");
            added.emplace_back(path);
            const bool moved = !is_present(work_ / "new" / path) && is_present(folder_ / path);
            if (moved && (stamp.empty() || stamp == stamp_of(folder_ / path)))
                move(folder_ / path, work_ / "new" / path);
        }
        drop_empty_folders(added);
        std::error_code none;
        for (const auto& entry : fs::recursive_directory_iterator(work_ / "old", none)) {
            const auto path = entry.path().lexically_relative(work_ / "old");
            if (!fs::is_directory(entry.symlink_status()) && !is_present(folder_ / path))
                move(entry.path(), folder_ / path);
        }
        fs::remove(work_ / "journal");
    }
    fs::remove_all(work_);
}

void FolderTransaction::drop_empty_folders(const std::vector<ImagePath>& paths) const {
    for (const auto& path : paths) {
        auto folder = path.parent();
        while (!folder.is_root() && remove_if_empty(folder_ / folder.str())) folder = folder.parent();
    }
}

}  // namespace cudalayer
