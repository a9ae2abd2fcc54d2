#pragma once

#include "builder/services/registry/challenge.hpp"
#include "builder/services/registry/credentials.hpp"

namespace cudalayer {

// Answers one registry's challenges. Any thread may use it.
class Login : Immovable {
public:
    Login(Reference repository, http::Client& client) : repository_(std::move(repository)), client_(client) {}

    // The Authorization header for these scopes; empty until the registry has asked for one.
    std::string authorization(const Strings& scopes, const http::Tls& tls);
    // Makes the next authorization() for these scopes fetch a new token.
    void drop_token(const Strings& scopes);
    // Takes in a 401 to a request that carried `sent`. False where another try cannot do better.
    bool refused(const http::Response& response, const std::string& sent);
    // What to check when access is denied.
    std::string advice();
    bool has_credentials();

private:
    struct Token {
        std::string header;
        std::chrono::steady_clock::time_point renew_at;
    };
    const Credentials& credentials();
    std::string advice_locked();
    Token fetch_token(const Strings& scopes, const http::Tls& tls);

    Reference repository_;
    http::Client& client_;
    std::mutex mutex_;
    Challenge challenge_;
    bool https_ = false;
    std::optional<Credentials> credentials_;
    std::map<Strings, Token> tokens_;
};

}  // namespace cudalayer
