#pragma once

#include "builder/index/local_files.hpp"
#include "builder/index/settings.hpp"
#include "builder/store/store.hpp"

namespace cudalayer {

// Which of a project's wheels will do.
struct WheelQuery {
    std::string project;
    PythonTarget target;
    std::vector<Specifier> specifiers;
    std::vector<Version> rejected;
};

// Wheels from the cache, the --find-links folders and a simple index, in that order. Any thread may use it.
class Index : Immovable {
public:
    Index(Sourced named_url, const LocalFiles& local, Store& store, http::Client& client)
        : named_url_(std::move(named_url)), local_(local), store_(store), client_(client) {}

    void each_wheel(const std::string& project, const std::function<void(const Link&)>& visit);
    // The newest version that will do. Of its files, the latest build, then the oldest glibc, then the first by name.
    // A yanked file or a pre-release is taken only where it is asked for.
    std::optional<Link> best(const WheelQuery& query);
    // Says that best() found nothing, with the nearest versions that there are.
    Error missing(const WheelQuery& query);
    Pin pin(const Link& link);
    std::string metadata(const Link& link);

    // True where the user chose the index for this run.
    bool is_named() const { return !named_url_.value.empty(); }
    // True where open() needs no server.
    bool is_here(const Pin& pin) const { return store_.has(pin.sha256) || local_.find(pin); }
    // Throws where the index lacks the file or lists another hash for it.
    Remote locate(const Pin& pin) { return remote(remote_link(pin)); }
    // The same, with --find-links tried first.
    Link link(const Pin& pin);
    std::unique_ptr<Package> open(const Pin& pin);

private:
    const IndexSettings& settings();
    std::string describe();
    const Page& page(const std::string& project);
    Page fetch_page(const std::string& project);
    http::Request request(const http::Url& url, http::Request wanted = {});
    Error refusal(const http::Response& response);
    Link remote_link(const Pin& pin);
    Remote remote(const Link& link);
    std::optional<std::string> metadata_file(const Link& link);
    std::optional<std::string> metadata_by_ranges(const Link& link);

    Sourced named_url_;
    const LocalFiles& local_;
    Store& store_;
    http::Client& client_;
    std::mutex mutex_;
    std::optional<IndexSettings> settings_;
    std::map<std::string, Page> pages_;
    std::map<std::string, long> absent_;  // by project, the status that stood for "none"
};

// Orders two files of one version: the better one first.
bool is_preferred(const std::string& file, const std::string& other, const Platform& platform);

}  // namespace cudalayer
