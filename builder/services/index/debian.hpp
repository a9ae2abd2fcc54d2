#pragma once

#include "builder/services/index/local_files.hpp"
#include "builder/services/store/packages.hpp"
#include "builder/services/store/store.hpp"

namespace cudalayer {

// A moment in Debian's snapshot archive, which keeps the versions that mirrors drop.
struct Snapshot {
    std::string root, timestamp;
};

// Debian packages from the cache, the --find-links folders and the mirrors, in that order.
class DebianMirror final : public Packages {
public:
    DebianMirror(Sourced named_url, Snapshot snapshot, const LocalFiles& local, Store& store, http::Client& client)
        : named_url_(std::move(named_url)),
          snapshot_(std::move(snapshot)),
          local_(local),
          store_(store),
          client_(client) {}

    bool is_here(const Pin& pin) const override { return store_.has(pin.sha256) || local_.find(pin); }
    // A mirror lists nothing, and these files are small, so this fetches it.
    void locate(const Pin& pin) override;
    std::unique_ptr<Package> open(const Pin& pin) override;

private:
    Remote remote(const Pin& pin) const;
    http::Response get(const std::vector<http::Url>& urls, http::Request request) const;
    Error explain(const http::Response& response) const;

    Sourced named_url_;
    Snapshot snapshot_;
    const LocalFiles& local_;
    Store& store_;
    http::Client& client_;
};

// Where a package may be. A mirror that the user names is the only one asked. Else it is `built_in`, and then the
// snapshot.
std::vector<http::Url> package_urls(const Pin& pin, const Snapshot& snapshot, const std::string& named,
                                    const std::string& built_in);

}  // namespace cudalayer
