#pragma once

#include "services/index/local_files.hpp"
#include "services/index/settings.hpp"
#include "services/index/wheel_finder.hpp"
#include "services/store/packages.hpp"
#include "services/store/store.hpp"

namespace cudalayer {

// Wheels from the cache, the --find-links folders and a simple index, in that order. Any thread may use it.
class Index final : public WheelFinder, public Packages, Immovable {
public:
    Index(Sourced named_url, const LocalFiles& local, Store& store, http::Client& client)
        : named_url_(std::move(named_url)), local_(local), store_(store), client_(client) {}

    Pin pin(const Link& link) override;
    Link link(const Pin& pin) override;
    std::string metadata(const Link& link) override;
    bool is_named() const override { return !named_url_.value.empty(); }
    bool is_offline() const override { return client_.options().offline.has_value(); }

    bool is_here(const Pin& pin) const override { return store_.has(pin.sha256) || local_.find(pin); }
    void locate(const Pin& pin) override;
    std::unique_ptr<Package> open(const Pin& pin) override;

private:
    void each_local_wheel(const std::string& project, const Visit& visit) override;
    void each_remote_wheel(const std::string& project, const Visit& visit) override;
    std::string describe() override;
    std::optional<long> refusal_of(const std::string& project) override;

    const IndexSettings& settings();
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

}  // namespace cudalayer
