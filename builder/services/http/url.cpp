#include "builder/services/http/url.hpp"

#include <curl/curl.h>

#include "layers/util/error.hpp"
#include "layers/util/handle.hpp"
#include "layers/util/text.hpp"

namespace cudalayer::http {
namespace {

std::string take(char* text) {
    const Handle<char, curl_free> owned(text);
    return text != nullptr ? text : "";
}

// pip and uv end the login at the last '@', so that a user name may be an e-mail address. libcurl ends it at the first.
std::string with_escaped_login(const std::string& text) {
    const auto [scheme, rest] = split_once(text, "://");
    const auto login_end = rest.substr(0, rest.find_first_of("/?#")).rfind('@');
    if (login_end == std::string::npos) return text;
    return scheme + "://" + replace_all(rest.substr(0, login_end), "@", "%40") + rest.substr(login_end);
}

// Cloudsmith, Gemfury and Anaconda take a token as a part of the path, and nothing tells it from a name. So only what
// is known to be none is shown.
bool is_plain_part(const std::string& part) {
    static const Strings known = {"simple", "+simple",        "pypi",       "python",  "packages",
                                  "files",  "artifactory",    "repository", "nightly", "cu[0-9][0-9][0-9]",
                                  "debian", "archive",        "auth",       "token",   "index.html",
                                  "*.whl",  "*.whl.metadata", "sha256:*"};
    constexpr std::size_t shortest_token = 4;
    return part.size() < shortest_token || matches_any(part, known);
}

}  // namespace

Url Url::make(const std::string& base, const std::string& link) {
    const Handle<CURLU, curl_url_cleanup> parts(allocated(curl_url()));
    const auto get = [&](CURLUPart part, unsigned flags = 0) {
        char* text = nullptr;
        curl_url_get(parts.get(), part, &text, flags);
        return take(text);
    };
    if (!base.empty()) curl_url_set(parts.get(), CURLUPART_URL, base.c_str(), 0);
    const auto status = curl_url_set(parts.get(), CURLUPART_URL, with_escaped_login(link).c_str(), 0);
    if (status == CURLUE_OUT_OF_MEMORY) throw std::bad_alloc();
    const auto scheme = get(CURLUPART_SCHEME);
    if (status != CURLUE_OK || (scheme != "http" && scheme != "https")) throw Error("not an http or https URL");
    Url url;
    url.host_ = lower(get(CURLUPART_HOST));
    url.origin_ = fmt::format("{}://{}:{}", scheme, url.host_, get(CURLUPART_PORT, CURLU_DEFAULT_PORT));
    url.user_ = get(CURLUPART_USER, CURLU_URLDECODE);
    url.password_ = get(CURLUPART_PASSWORD, CURLU_URLDECODE);
    for (const auto part : {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_FRAGMENT})
        curl_url_set(parts.get(), part, nullptr, 0);
    url.text_ = get(CURLUPART_URL);
    return url;
}

Url Url::parse(const std::string& text) { return make("", std::string(trim(text))); }

Url Url::resolve(const std::string& link) const {
    // libcurl would read "sha256:..." in a relative path as a scheme, but not behind "./".
    const bool bare =
        !contains(link, "://") && !link.starts_with('/') && !link.starts_with('.') && !link.starts_with('?');
    auto url = make(text_, bare ? "./" + link : link);
    url.own_parts_ = own_parts_;
    const bool inherits_login = url.user_.empty() && url.password_.empty() && url.origin_ == origin_;
    return inherits_login ? url.with_login(user_, password_) : url;
}

Url Url::below(const std::string& path) const {
    auto url = resolve(path);
    url.own_parts_ += path + "/";
    return url;
}

Url Url::with_login(const std::string& user, const std::string& password) const {
    auto url = *this;
    url.user_ = user;
    url.password_ = password;
    return url;
}

Url Url::with_query(std::string_view name, std::string_view value) const {
    auto url = *this;
    url.text_ += fmt::format("{}{}={}", contains(text_, "?") ? '&' : '?', name, escape(value));
    return url;
}

Url Url::as_folder() const {
    auto url = *this;
    url.text_ = address().ends_with('/') ? address() : address() + "/";
    return url;
}

std::string Url::address() const { return split_once(text_, "?").first; }

std::string Url::safe() const {
    const auto whole = address();
    const auto path_start = std::min(whole.find('/', whole.find("://") + 3), whole.size());
    auto shown = whole.substr(0, path_start);
    for (const auto& part : split(whole.substr(path_start), "/"))
        shown += "/" + (contains(own_parts_, "/" + part + "/") || is_plain_part(part) ? part : "***");
    return whole.ends_with('/') ? shown + "/" : shown;
}

std::string Url::authorization() const {
    return user_.empty() && password_.empty() ? "" : basic_authorization(user_, password_);
}

bool Url::is_loopback() const {
    const bool address = host_.find_first_not_of("0123456789.") == std::string::npos;
    return host_ == "localhost" || host_.ends_with(".localhost") || host_ == "[::1]" ||
           (address && host_.starts_with("127."));
}

std::string escape(std::string_view text) {
    return text.empty() ? "" : take(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())));
}

std::string basic_authorization(const std::string& user, const std::string& password) {
    return "Basic " + base64_encode(user + ":" + password);
}

}  // namespace cudalayer::http
