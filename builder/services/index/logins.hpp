#pragma once

#include "builder/model/python/named_indexes.hpp"
#include "builder/services/http/url.hpp"

namespace cudalayer {

// The logins that variables hold for named indexes.
class IndexLogins {
public:
    // Not for threads.
    void add(const std::vector<NamedIndex>& indexes);

    // `url` with the login of its index, unless it has one of its own.
    http::Url logged_in(const http::Url& url) const;
    // How to give a login to the server of `url`.
    std::string advice_for(const http::Url& url) const;

private:
    struct Entry {
        http::Url root;
        NamedIndex index;
        std::string user, password;

        bool has_login() const { return !user.empty() || !password.empty(); }
    };

    // Of the indexes on that origin, the one whose URL shares most with `url`. Null where there is none.
    const Entry* nearest(const http::Url& url) const;

    std::vector<Entry> entries_;
};

}  // namespace cudalayer
