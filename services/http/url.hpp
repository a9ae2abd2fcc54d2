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
    Url with_query(std::string_view name, std::string_view value) const;
    // With a trailing slash, so that links resolve below it.
    Url as_folder() const;

    // For messages: no credentials and no query, which may be a signature.
    std::string safe() const;
    // For the request itself: all but the credentials.
    const std::string& wire() const { return text_; }
    // The Authorization header's value for credentials in the URL, or empty.
    const std::string& authorization() const { return authorization_; }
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
    std::string authorization_;
};

std::string escape(std::string_view text);
std::string basic_authorization(const std::string& user, const std::string& password);

}  // namespace cudalayer::http
