#pragma once

#include "builder/store/package.hpp"

namespace cudalayer {

// The cache: packages and base layers by hash, and small named notes. Any number of processes may share it.
// Everything appears by rename and is checked when it is read, so it can be deleted or damaged at any time.
class Store : Immovable {
public:
    Store(fs::path folder, http::Client& client) : root_(std::move(folder)), client_(client) {}
    static fs::path default_folder();

    bool has(const Digest& digest) const;
    // `locate` is called, on another thread, only where the file must be downloaded.
    std::unique_ptr<Package> open(const Pin& pin, std::function<Remote()> locate);

    // Nothing for a note that is missing or damaged.
    std::optional<std::string> load(const std::string& kind, const std::string& name) const;
    void save(const std::string& kind, const std::string& name, std::string_view text);

    // A folder on the cache's disk for nameless files, since /tmp is often small.
    fs::path scratch() const { return made("scratch"); }
    const fs::path& root() const { return root_; }

    struct Usage {
        std::uint64_t files = 0;
        std::uint64_t bytes = 0;
    };
    // By kind.
    std::map<std::string, Usage> usage() const;
    // Removes what has not been used for `age`, and what killed processes left.
    Usage prune(std::chrono::hours age);

private:
    fs::path folder(const std::string& kind) const { return root_ / "v1" / kind; }
    fs::path made(const std::string& kind) const;
    void each_file(
        const std::function<void(const fs::path&, std::uint64_t, fs::file_time_type::duration)>& visit) const;

    fs::path root_;
    http::Client& client_;
};

}  // namespace cudalayer
