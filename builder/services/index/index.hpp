#pragma once

#include "builder/services/index/local_files.hpp"
#include "builder/services/index/settings.hpp"
#include "builder/services/index/wheel_finder.hpp"
#include "builder/services/index/wheel_site.hpp"
#include "builder/services/store/packages.hpp"
#include "builder/services/store/store.hpp"

namespace cudalayer {

// Wheels from the cache, else from the --find-links folders, else from the place that a Python file ties them to, or
// with none from the user's indexes. Any thread may use it.
class Index final : public WheelFinder, public Packages, Immovable {
public:
    Index(IndexSettings named, const LocalFiles& local, Store& store, http::Client& client)
        : named_(std::move(named)), local_(local), store_(store), client_(client) {}

    // A spec's further indexes, for the images that are resolved from now on. An option outranks them.
    void use_extra_indexes(const std::vector<Sourced>& urls);
    void use_wheel_folders(const std::vector<Sourced>& folders) { spec_folders_.emplace_back(folders); }
    void use_logins_of(const std::vector<NamedIndex>& indexes) { logins_.add(indexes); }
    void follow(const IndexLines& lines) override;
    void offer(const LockedFile& file) override;
    std::optional<Pin> remembered(const Digest& key, const std::function<std::optional<Pin>()>& choose) override;
    std::uint64_t size_of(const Pin& pin) override;
    Pin pin(const Link& link) override;
    Link link_in_lock(const LockedFile& file) override;
    Pin hash_by_download(const Link& link, const Digest& place, const Pin* earlier) override;
    Link link(const Pin& pin) override;
    std::string metadata(const Link& link) override;
    std::string metadata_of(const Pin& pin) override;
    bool is_offline() const override { return client_.options().offline.has_value(); }

    bool is_here(const Pin& pin) const override { return store_.has(pin.sha256) || local_path(pin); }
    void locate(const Pin& pin) override;
    std::unique_ptr<Package> open(const Pin& pin) override;

private:
    using Sites = std::vector<std::shared_ptr<WheelSite>>;

    // Where the user's settings, or one requirements file, say to look.
    struct SearchScope {
        std::shared_ptr<WheelSite> main;
        Sites extra;
        Sites link_pages;
        std::vector<LocalFiles> folders;
        bool no_index = false;
        std::map<std::string, bool> tied;  // the projects that are sought here alone, and whether each has a hash
    };

    void each_local_wheel(const std::string& project, const Visit& visit) override;
    void each_page(const std::string& project, const std::function<void(const Page&)>& visit) override;
    std::vector<const Page*> tied_pages(const std::string& project);
    std::string describe() override;
    std::optional<long> refusal_of(const std::string& project) override;

    const SearchScope& own_scope();
    std::shared_ptr<WheelSite> site(WheelSite::Kind kind, const Sourced& url);
    Sites sites_for_versions();
    Sites sites_for_pins(const std::string& project = "");
    bool gives_up_on(WheelSite& site, const Error& error);
    std::optional<fs::path> local_path(const Pin& pin) const;
    std::optional<Link> link_on(WheelSite& site, const Pin& pin);
    Link remote_link(const Pin& pin);
    Remote remote(const Link& link);
    http::Request request(const http::Url& url, http::Request wanted = {});
    std::uint64_t remote_size(const Link& link);
    std::optional<std::string> metadata_file(const Link& link);
    std::optional<std::string> metadata_by_ranges(const Link& link);

    const LockedFile* offered(const Pin& pin) const;
    Sites named_sites();
    std::shared_ptr<WheelSite> locked_site(const std::string& url);
    Link link_to_url(const LockedFile& file);
    Link tied_link(const LockedFile& file, const Pin& pin);
    std::optional<Link> try_link_on(WheelSite& site, const Pin& pin);
    std::optional<Link> stand_in_for(const Pin& pin, const std::string& place);
    void tell_of_stand_in(const WheelSite& site, const std::string& place);
    // One try at a link's file.
    http::Response send(const Link& link, http::Request wanted);

    IndexSettings named_;
    const LocalFiles& local_;
    Store& store_;
    http::Client& client_;

    std::mutex mutex_;
    std::vector<Sourced> spec_indexes_;
    std::vector<LocalFiles> spec_folders_{LocalFiles({})};  // the last one is that of the image at hand
    std::optional<SearchScope> own_;
    std::vector<Sourced> authorities_;
    IndexLogins logins_;
    std::vector<SearchScope> followed_{1};  // the last one chooses versions now
    std::set<const WheelSite*> given_up_;
    std::multimap<std::string, LockedFile> offered_;  // by name
    std::map<std::string, std::shared_ptr<WheelSite>> locked_sites_;
    std::set<std::string> unreachable_;  // origins
    std::set<std::string> stood_in_for_;
};

}  // namespace cudalayer
