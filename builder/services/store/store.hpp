#pragma once

#include <set>

#include "builder/services/store/notes.hpp"
#include "builder/services/store/package.hpp"
#include "layers/os/file.hpp"

namespace cudalayer {

// The cache: packages and base layers by hash, and notes. Any number of processes may share it. Everything appears by
// rename and is checked when it is read, so it can be deleted or damaged at any time. Where it cannot be written to,
// it serves what it has and keeps nothing.
class Store final : public Notes, Immovable {
public:
    Store(const Sourced& folder, const http::Client& client);
    static Sourced default_folder();
    // The folder of the cache that holds such notes, which is also their key in usage().
    static std::string folder_name(Note kind);

    bool has(const Digest& digest) const;
    // `locate` is called, on another thread, only where the file must be downloaded.
    std::unique_ptr<Package> open(const Pin& pin, std::function<Remote()> locate);
    // Downloads it whatever the cache holds, and keeps nothing.
    std::unique_ptr<Package> download(const Pin& pin, std::function<Remote()> locate);

    std::optional<std::string> load(Note kind, const std::string& name) const override;
    void save(Note kind, const std::string& name, std::string_view text) override;

    // A folder for nameless files. It is on the cache's disk where that can be written to, since /tmp is often small.
    fs::path scratch();
    const fs::path& root() const { return root_; }

    struct Usage {
        std::uint64_t files = 0;
        std::uint64_t bytes = 0;
    };
    // By kind. These two see only files that cudalayer wrote.
    std::map<std::string, Usage> usage() const;
    // Removes what has not been used for `age`, and what killed processes left.
    Usage prune(std::chrono::hours age);

private:
    class Slot;
    // What went wrong with a file in this process.
    struct Failures {
        int damaged_copies = 0;
        int damaged_downloads = 0;
        bool copy_is_stuck = false;  // it is damaged and cannot be removed
    };

    fs::path folder(const std::string& kind) const { return root_ / "v1" / kind; }
    // Makes the folder. False where the cache exists but we may not write there.
    bool prepare(const std::string& kind);
    void each_file(const std::function<void(const fs::directory_entry&)>& visit) const;

    fs::path root_;
    std::string source_;
    const http::Client& client_;
    mutable std::mutex mutex_;
    std::set<std::string> swept_;
    std::map<Digest, Failures> failures_;
};

}  // namespace cudalayer
