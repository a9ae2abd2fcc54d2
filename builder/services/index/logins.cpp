#include "builder/services/index/logins.hpp"

#include "layers/os/system.hpp"
#include "layers/util/error.hpp"

namespace cudalayer {
namespace {

std::size_t shared_length(const std::string& a, const std::string& b) {
    return std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
}

}  // namespace

void IndexLogins::add(const std::vector<NamedIndex>& indexes) {
    for (const auto& index : indexes) {
        try {
            entries_.push_back({.root = http::Url::parse(index.url).as_folder(),
                                .index = index,
                                .user = environment(index.user_variable()),
                                .password = environment(index.password_variable())});
        } catch (const Error&) {
            continue;  // an index may be a folder
        }
    }
}

// An index's files seldom lie below its own URL, so the origin decides, as it does for uv.
const IndexLogins::Entry* IndexLogins::nearest(const http::Url& url) const {
    const auto rank = [&](const Entry& entry) {
        return std::pair(shared_length(entry.root.address(), url.as_folder().address()), entry.has_login());
    };
    const Entry* best = nullptr;
    for (const auto& entry : entries_) {
        if (entry.root.origin() == url.origin() && (best == nullptr || rank(entry) > rank(*best))) best = &entry;
    }
    return best;
}

http::Url IndexLogins::logged_in(const http::Url& url) const {
    const auto* entry = nearest(url);
    if (entry == nullptr || !entry->has_login() || url.has_password()) return url;
    return url.with_login(entry->user.empty() ? url.user() : entry->user, entry->password);
}

std::string IndexLogins::advice_for(const http::Url& url) const {
    if (const auto* entry = nearest(url)) return entry->index.advice() + " to a login that it accepts";
    return "give it a login by variables: ${LOGIN}@ before the host in its URL, or UV_INDEX_NAME_USERNAME and "
           "UV_INDEX_NAME_PASSWORD where pyproject.toml names the index";
}

}  // namespace cudalayer
