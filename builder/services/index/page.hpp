#pragma once

#include "builder/services/http/client.hpp"
#include "layers/os/file.hpp"
#include "layers/python/wheel_name.hpp"
#include "layers/util/digest.hpp"

namespace cudalayer {

// A wheel that an index or a --find-links folder offers.
struct Link {
    std::string file;
    WheelName name;
    std::optional<Digest> sha256;
    std::uint64_t size = 0;
    std::string requires_python;
    std::optional<std::string> yanked;  // the reason
    bool has_metadata = false;          // as a PEP 658 file
    std::optional<Digest> metadata_sha256;
    std::shared_ptr<const http::Url> page;  // what `href` is relative to; null where no server offers it
    std::string href;
    fs::path local;
    Sourced listed_by;                 // the site's address, and the setting that named it
    bool may_be_stood_in_for = false;  // it is a Python lock's own URL, and its hash is known

    http::Url url() const { return page->resolve(href); }
    // For messages.
    std::string site_name() const {
        return listed_by.value.empty() ? "a folder" : http::Url::parse(listed_by.value).safe();
    }
};

// A project's page on an index. It may list hundreds of thousands of files, so each is held as one line of text.
class Page {
public:
    Page() = default;
    // Takes PEP 691 JSON or PEP 503 HTML, by its Content-Type, and refuses a reply that is neither.
    // A malformed link is passed over with a warning.
    Page(const http::Response& reply, Reporter& reporter);

    // For the cache: without the URLs, which may be signed.
    std::string without_urls() const;
    static Page from_cache(std::string lines);
    // What its links say that they are listed by.
    void name_site(Sourced site) { site_ = std::move(site); }

    void each_wheel(const std::string& project, const std::function<void(const Link&)>& visit) const;
    // Source archives. Of a link's name, only the project and the version are set.
    void each_source(const std::string& project, const std::function<void(const Link&)>& visit) const;

private:
    std::string lines_;
    Sourced site_;
    std::shared_ptr<const http::Url> base_;
};

constexpr auto json_page_type = "application/vnd.pypi.simple.v1+json";

}  // namespace cudalayer
