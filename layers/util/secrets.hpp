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

// Unlike a file that may go into an image, a message shows no login at all, however harmless it looks. Only the user of
// an SSH URL stays, since a command needs it.
std::string without_any_login(const std::string& url);

// True for a key's file, and for text that holds a whole key. Code that only names a key's header holds none.
bool holds_private_key(std::string_view text);

// By the variable's name or by the form of its value.
bool looks_like_secret(std::string_view name, std::string_view value);

}  // namespace cudalayer
