#pragma once

#include "builder/index/local_files.hpp"
#include "builder/spec/catalogue.hpp"
#include "builder/store/store.hpp"

namespace cudalayer {

// Debian packages from the cache, the --find-links folders and the mirrors, in that order.
class DebianMirror {
public:
    DebianMirror(Sourced named_url, const LocalFiles& local, Store& store, http::Client& client)
        : named_url_(std::move(named_url)), local_(local), store_(store), client_(client) {}

    std::unique_ptr<Package> open(const Pin& pin, const MinimalSpec& spec);

private:
    Sourced named_url_;
    const LocalFiles& local_;
    Store& store_;
    http::Client& client_;
};

// Where a package may be. A mirror that the user names is the only one asked. Else it is `built_in`, and then
// Debian's snapshot archive, which keeps the versions that mirrors drop.
std::vector<http::Url> package_urls(const Pin& pin, const MinimalSpec& spec, const std::string& named,
                                    const std::string& built_in);

}  // namespace cudalayer
