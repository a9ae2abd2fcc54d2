#pragma once

#include <string>

namespace cudalayer::http {

// An http or https URL.
class Url {
public:
    Url() = default;
    // The error does not quote the text, which may hold a password.
    static Url parse(const std::string& text);

    // A link or Location as seen from here. It keeps this URL's credentials only where it stays on its origin.
    Url resolve(const std::string& link) const;
    // The same for a path that we made ourselves, which messages may therefore show.
    Url below(const std::string& path) const;
    Url with_login(const std::string& user, const std::string& password) const;
    Url with_query(std::string_view name, std::string_view value) const;
    // With a trailing slash, so that links resolve below it.
    Url as_folder() const;

    // For messages: no credentials, no query, which may be a signature, and *** for each part of the path that may be a
    // token.
    std::string safe() const;
    // With no credentials and no query. It tells URLs apart, and is not for messages.
    std::string address() const;
    // For the request itself: all but the credentials.
    const std::string& wire() const { return text_; }
    // The Authorization header's value for credentials in the URL, or empty.
    std::string authorization() const;
    const std::string& user() const { return user_; }
    bool has_password() const { return !password_.empty(); }
    // With the port always spelled out.
    const std::string& origin() const { return origin_; }
    const std::string& host() const { return host_; }
    bool is_https() const { return origin_.starts_with("https:"); }
    bool is_loopback() const;

private:
    static Url make(const std::string& base, const std::string& link);

    std::string text_;
    std::string host_;
    std::string origin_;
    std::string user_, password_;
    std::string own_parts_ = "/";  // those that below() added, each with a slash behind it
};

std::string escape(std::string_view text);
std::string basic_authorization(const std::string& user, const std::string& password);

}  // namespace cudalayer::http
