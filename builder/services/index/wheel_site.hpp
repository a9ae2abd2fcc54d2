#pragma once

#include <atomic>

#include "builder/services/index/logins.hpp"
#include "builder/services/index/page.hpp"
#include "builder/services/store/notes.hpp"

namespace cudalayer {

// One server that lists wheels. Any thread may use it.
class WheelSite : Immovable {
public:
    enum class Kind {
        Index,  // a page for each project
        Links,  // one page for all, as pip's -f takes it
    };

    WheelSite(Kind kind, Sourced url, std::vector<Sourced> authorities, const IndexLogins& logins, Notes& notes,
              http::Client& client)
        : kind_(kind),
          url_(std::move(url)),
          authorities_(std::move(authorities)),
          logins_(logins),
          notes_(notes),
          client_(client) {}

    // Once the server could not be reached, that error is thrown again with no further try.
    const Page& page(const std::string& project);
    bool is_unreachable();
    // Whether it has answered 401.
    bool wants_login() const { return wants_login_; }
    bool is_at(const std::string& url) const;
    // The status by which it said that it lacks the project, if it did.
    std::optional<long> refusal_of(const std::string& project);

    // `url` with this site's login, where it is on this site's origin.
    std::optional<http::Url> logged_in(const http::Url& url) const;
    // Its URL with no login, and the setting that gave it.
    std::string describe() const;

private:
    http::Url root() const;
    Page fetch_page(const std::string& project);

    Kind kind_;
    Sourced url_;
    std::vector<Sourced> authorities_;
    const IndexLogins& logins_;
    Notes& notes_;
    http::Client& client_;

    std::mutex mutex_;
    std::map<std::string, Page> pages_;
    std::map<std::string, long> absent_;
    std::optional<Error> failure_;
    std::atomic<bool> wants_login_ = false;
};

// A request to a wheel server, which may take its login from ~/.netrc.
http::Request index_request(const http::Url& url, const std::vector<Sourced>& authorities, http::Request wanted = {});
// The error for a reply that is not what was asked. `source` is the setting that led to the server.
Error index_refusal(const http::Response& response, const std::string& source, const IndexLogins& logins);

}  // namespace cudalayer
