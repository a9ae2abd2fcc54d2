#pragma once

#include "layers/util/text.hpp"

// Knowing a secret by its form.
namespace cudalayer {

// A URL that holds a password or a token: before its host, or where some services are known to take one.
struct UrlWithLogin {
    std::size_t line = 0;  // from 1
    std::string url;       // without the login
};

// A variable's name in a login's place is no login, and nor is a user that says nothing, such as git's.
std::vector<UrlWithLogin> urls_with_logins(std::string_view text);
// The text with those logins taken out.
std::string without_logins(std::string_view text);

// True for a key's file, and for text that holds a whole key. Code that only names a key's header holds none.
bool holds_private_key(std::string_view text);

// By the variable's name or by the form of its value.
bool looks_like_secret(std::string_view name, std::string_view value);

}  // namespace cudalayer
