#include "builder/services/http/client.hpp"

#include <curl/curl.h>

#include <cmath>
#include <random>

#include "layers/util/task.hpp"

namespace cudalayer::http {
namespace {

// Only 307 and 308 ask for a body to be sent again, as registries do to send a blob to their storage.
void check_body_may_follow(const Request& request, long status, const Url& elsewhere) {
    if (request.body_is_secret) {
        throw Error("{} redirects to {}, and the login is not sent to another origin", request.url.safe(),
                    elsewhere.safe());
    }
    if ((request.produce || !request.body.empty()) && status < 307) {
        throw Error("{} redirects a {} to {}: this looks like a login page", request.url.safe(), request.method,
                    elsewhere.safe())
            .hint("a gateway or proxy on the way may want you to sign in; else use the address that it leads to");
    }
}

}  // namespace

bool Response::is_web_page() const {
    const auto start = trim(std::string_view(body).substr(body.starts_with("\xef\xbb\xbf") ? 3 : 0, 1000));
    if (start.starts_with('<')) return !start.starts_with("<?xml") || contains(lower(start), "<html");
    return body.empty() && content_type() == "text/html" && header("content-length") != "0";
}

Error wrong_reply(const Response& response, std::string_view wanted) {
    const auto what = fmt::format("{} answered {}, but not with {}", response.url.safe(), response.status, wanted);
    if (!response.is_web_page()) return Error("{}", what).hint("check the address, and any proxy on the way");
    return Error("{}: this looks like a login page", what)
        .hint("a gateway or proxy on the way may want you to sign in; else check the address");
}

Response Client::send_once(const Request& request) {
    // A registry may move a whole blob between stores before it answers the closing PUT.
    auto response = transport_.exchange(request, options_.stall_limit * (request.method == "PUT" ? 5 : 1));
    reporter_.detail(fmt::format("{} {} -> {}", request.method, request.url.safe(), response.status));
    return response;
}

Response Client::send(const Request& request) {
    auto hop = request;
    for (int redirects = 0; redirects <= 10; ++redirects) {
        const bool at_home = hop.url.origin() == request.url.origin();
        hop.authorization = [&] {
            const auto given = at_home ? request.authorization() : "";
            return given.empty() ? hop.url.authorization() : given;
        };
        // A netrc entry holds for every port of its host, and a default entry for every host. So another host gets
        // its entry only by asking, and another port never.
        hop.netrc = request.netrc && at_home;
        auto response = send_once(hop);
        if (response.status == 401 && request.netrc && hop.url.host() != request.url.host()) {
            hop.netrc = true;
            response = send_once(hop);
        }
        const auto location = response.header("location");
        if (!contains(std::array{301, 302, 303, 307, 308}, response.status) || location.empty()) return response;
        const auto next =
            with_context("the redirect from " + hop.url.safe(), [&] { return hop.url.resolve(location); });
        if (hop.url.is_https() && !next.is_https())
            throw Error("{} redirects from HTTPS to plain HTTP", hop.url.safe());
        if (next.origin() != request.url.origin()) check_body_may_follow(request, response.status, next);
        hop.url = next;
    }
    throw Error("{} redirects more than 10 times", request.url.safe());
}

Response Client::fetch(const Request& request) {
    return retrying([&] { return send(request); });
}

Response Client::retrying(const std::function<Response()>& attempt) {
    for (Backoff backoff(*this);;) {
        try {
            auto response = attempt();
            if (!backoff.again(response)) return response;
        } catch (const Error& error) {
            backoff.after(error);
        }
    }
}

void Backoff::wait(const std::string& why, const std::string& retry_after) {
    std::random_device random;
    const auto delay =
        retry_delay(failures_++, std::uniform_real_distribution<>()(random), retry_after, std::time(nullptr));
    client_.reporter().notice(
        fmt::format("{}; trying again in {:.1f} s", why, std::chrono::duration<double>(delay).count()));
    sleep_for(delay);
    waited_ += delay;
}

bool Backoff::again(const Response& response) {
    const bool patient = response.status == 429 && waited_ < client_.options().patience;
    if (!is_transient(response.status) || (failures_ >= retries_ && !patient)) return false;
    wait(fmt::format("{} answered {}", response.url.safe(), response.status), response.header("retry-after"));
    return true;
}

void Backoff::after(const Error& error) {
    if (error.kind() != Error::Kind::Transient) throw error;
    if (failures_ >= retries_) throw Error(error).as(Error::Kind::Failure);
    wait(error.what(), "");
}

bool is_transient(long status) { return status == 408 || status == 429 || (status >= 500 && status != 501); }

std::chrono::milliseconds retry_delay(unsigned failures, double jitter, const std::string& retry_after,
                                      std::time_t now) {
    double seconds = std::min(0.25 * std::pow(2, failures), 30.0) * (1 + jitter) / 2;
    if (const auto asked = parse_number(retry_after)) {
        seconds = std::max(seconds, static_cast<double>(*asked));
    } else if (const auto date = curl_getdate(retry_after.c_str(), nullptr); date > now) {
        seconds = std::max(seconds, static_cast<double>(date - now));
    }
    return std::chrono::milliseconds(std::lround(std::min(seconds, 120.0) * 1000));
}

}  // namespace cudalayer::http
