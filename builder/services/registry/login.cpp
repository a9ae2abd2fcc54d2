#include "builder/services/registry/login.hpp"

#include "layers/util/json.hpp"

namespace cudalayer {

const Credentials& Login::credentials() {
    if (!credentials_) credentials_ = find_credentials(repository_);
    return *credentials_;
}

std::string Login::advice_locked() {
    const auto& found = credentials();
    if (!found.empty())
        return fmt::format("the credentials came from {}; check them, and their rights on {}", found.source,
                           repository_.repository);
    return fmt::format("no credentials were found{}; run `docker login {}`",
                       found.source.empty() ? "" : " (" + found.source + ")", repository_.registry);
}

std::string Login::advice() {
    const std::lock_guard lock(mutex_);
    return advice_locked();
}

bool Login::has_credentials() {
    const std::lock_guard lock(mutex_);
    return !credentials().empty();
}

bool Login::refused(const http::Response& response, const std::string& sent) {
    const std::lock_guard lock(mutex_);
    std::erase_if(tokens_, [&](const auto& token) { return token.second.header == sent; });
    // The first realm is kept: NGC names another, which does not work, once a token has expired.
    for (const auto& offered : parse_challenges(response.header("www-authenticate"))) {
        if (challenge_.scheme != "bearer" && (offered.scheme == "bearer" || offered.scheme == "basic")) {
            challenge_ = offered;
            https_ = response.url.is_https();
        }
    }
    if (challenge_.scheme.empty()) return false;
    const bool renewable = challenge_.scheme == "bearer" && credentials().registry_token.empty();
    return renewable || (sent.empty() && !credentials().empty());
}

std::string Login::authorization(const Strings& scopes, const http::Tls& tls) {
    const std::lock_guard lock(mutex_);
    if (challenge_.scheme.empty()) return "";
    if (!credentials().registry_token.empty()) return "Bearer " + credentials().registry_token;
    if (challenge_.scheme == "basic")
        return credentials().empty() ? "" : http::basic_authorization(credentials().user, credentials().password);
    auto& token = tokens_[scopes];
    if (token.header.empty() || std::chrono::steady_clock::now() >= token.renew_at) token = fetch_token(scopes, tls);
    return token.header;
}

void Login::drop_token(const Strings& scopes) {
    const std::lock_guard lock(mutex_);
    tokens_.erase(scopes);
}

Login::Token Login::fetch_token(const Strings& scopes, const http::Tls& tls) {
    const auto realm = with_context(repository_.registry + "'s token realm",
                                    [&] { return http::Url::parse(challenge_.parameter("realm")); });
    const auto service = challenge_.parameter("service");
    const auto& found = credentials();
    if (https_ && !realm.is_https() && !found.empty()) {
        throw Error("{} asks for the login to be sent without TLS, to {}", repository_.registry, realm.safe());
    }
    http::Request request{.url = realm, .tls = tls};
    std::string form;
    if (!found.identity_token.empty()) {
        form = fmt::format("grant_type=refresh_token&client_id=cudalayer&refresh_token={}&scope={}{}",
                           http::escape(found.identity_token), http::escape(join(scopes, " ")),
                           service.empty() ? "" : "&service=" + http::escape(service));
        request.method = "POST";
        request.body = form;
        request.body_is_secret = true;
    } else {
        if (!service.empty()) request.url = request.url.with_query("service", service);
        for (const auto& scope : scopes) request.url = request.url.with_query("scope", scope);
        if (!found.empty())
            request.authorization = [&] { return http::basic_authorization(found.user, found.password); };
    }
    const auto asked_at = std::chrono::steady_clock::now();
    const auto response = client_.fetch(request);
    if (!response.ok()) {
        throw Error("{} gave no token for {}: status {}", realm.safe(), repository_.name(), response.status)
            .hint("{}", advice_locked());
    }
    if (response.is_web_page()) throw http::wrong_reply(response, "a token");
    return read_json("the token from " + realm.safe(), response.body, [&](const Json& json) {
        auto token = optional_field<std::string>(json, "token");
        if (token.empty()) token = optional_field<std::string>(json, "access_token");
        if (token.empty()) throw Error("the reply holds none").hint("{}", advice_locked());
        const auto life = optional_field<Json>(json, "expires_in");
        const auto seconds = life.is_number() ? std::clamp(life.get<double>(), 1.0, 86400.0) : 60.0;
        return Token{"Bearer " + token, asked_at + std::chrono::milliseconds(static_cast<long>(seconds * 900))};
    });
}

}  // namespace cudalayer
