#include "builder/services/index/wheel_site.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t max_page_size = 64'000'000;

}  // namespace

http::Request index_request(const http::Url& url, const std::vector<Sourced>& authorities, http::Request wanted) {
    wanted.url = url;
    wanted.netrc = true;
    wanted.tls.authorities = authorities;
    return wanted;
}

Error index_refusal(const http::Response& response, const std::string& source, const IndexLogins& logins) {
    auto error = Error("{} answered {}", response.url.safe(), response.status);
    if (response.status != 401 && response.status != 403) return error;
    return std::move(error).hint("{}. Its URL came from {}", logins.advice_for(response.url), source);
}

http::Url WheelSite::root() const try {
    const auto url = logins_.logged_in(http::Url::parse(url_.value));
    return kind_ == Kind::Index ? url.as_folder() : url;
} catch (const Error& error) {
    throw Error("the index from {} is {}", url_.source, error.what())
        .hint("a folder of wheels goes in --find-links")
        .usage();
}

std::string WheelSite::describe() const {
    return fmt::format("{} (from {})", http::Url::parse(url_.value).safe(), url_.source);
}

std::optional<http::Url> WheelSite::logged_in(const http::Url& url) const {
    const auto own = root();
    if (own.origin() != url.origin() || own.authorization().empty()) return std::nullopt;
    return own.resolve(url.wire());
}

Page WheelSite::fetch_page(const std::string& project) {
    const auto url = kind_ == Kind::Index ? root().below(project + "/") : root();
    const auto note =
        fmt::format("{}-{}.lines", project.empty() ? "links" : project, Digest::of(root().address()).brief());
    if (client_.options().offline) return Page::from_cache(notes_.load(Note::Pages, note).value_or(""));

    const auto accept =
        fmt::format("Accept: {}, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.01", json_page_type);
    http::Response reply;
    try {
        reply = client_.fetch(
            index_request(url, authorities_, {.headers = {accept}, .compressed = true, .limit = max_page_size}));
    } catch (const Error& error) {
        const std::lock_guard lock(mutex_);
        failure_ = error;
        throw;
    }
    // PyTorch's index answers 403 for a project that it lacks.
    if (kind_ == Kind::Index && (reply.status == 404 || reply.status == 403)) {
        const std::lock_guard lock(mutex_);
        absent_[project] = reply.status;
        return {};
    }
    if (reply.status == 401) wants_login_ = true;
    if (!reply.ok()) throw index_refusal(reply, url_.source, logins_);

    auto page = with_context("the index from " + url_.source,
                             [&] { return Page(std::exchange(reply, {}), client_.reporter()); });
    notes_.save(Note::Pages, note, page.without_urls());
    return page;
}

const Page& WheelSite::page(const std::string& project) {
    const auto key = kind_ == Kind::Index ? project : "";
    {
        const std::lock_guard lock(mutex_);
        if (pages_.contains(key)) return pages_.at(key);
        if (failure_) throw Error(*failure_);
    }
    auto page = fetch_page(key);
    page.name_site({root().address(), url_.source});
    const std::lock_guard lock(mutex_);
    return pages_.emplace(key, std::move(page)).first->second;
}

bool WheelSite::is_at(const std::string& url) const {
    return kind_ == Kind::Index && root().address() == http::Url::parse(url).as_folder().address();
}

bool WheelSite::is_unreachable() {
    const std::lock_guard lock(mutex_);
    return failure_.has_value();
}

std::optional<long> WheelSite::refusal_of(const std::string& project) {
    const std::lock_guard lock(mutex_);
    return absent_.contains(project) ? std::optional(absent_.at(project)) : std::nullopt;
}

}  // namespace cudalayer
