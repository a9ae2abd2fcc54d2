#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <optional>

#include "builder/services/http/url.hpp"
#include "layers/util/error.hpp"
#include "layers/util/reporter.hpp"
#include "layers/util/sink.hpp"
#include "layers/util/sourced.hpp"
#include "layers/util/text.hpp"

namespace cudalayer::http {

struct Response {
    long status = 0;
    Url url;                                     // after redirects
    std::map<std::string, std::string> headers;  // by lower-case name
    std::string body;

    bool ok() const { return status >= 200 && status < 300; }
    std::string header(const std::string& name) const { return headers.contains(name) ? headers.at(name) : ""; }
    std::string content_type() const { return lower(trim(split_once(header("content-type"), ";").first)); }
    // By its body, since some registries label every reply as HTML.
    bool is_web_page() const;
};

// The error for a 2xx reply that is not `wanted`, such as "a manifest". Gateways answer so when a login has expired.
Error wrong_reply(const Response& response, std::string_view wanted);

struct Tls {
    std::vector<Sourced> authorities;  // PEM files, trusted beside the system's
    std::string client_certificate;
    std::string client_key;
};

struct Request {
    std::string method = "GET";
    Url url;
    Strings headers;
    // Gives the Authorization header, or "" for none. It is sent to `url`'s origin only, whatever the redirects. It is
    // asked each time the request goes out, which for a streamed body is when the first byte is ready.
    std::function<std::string()> authorization = [] { return std::string(); };
    bool netrc = false;
    bool compressed = false;
    Tls tls;

    std::string_view body;
    bool body_is_secret = false;  // then it goes to `url`'s origin only
    // Streams the body instead. Called again after a redirect.
    std::function<void(Sink&)> produce;
    std::optional<std::uint64_t> length;

    // Given a 2xx reply's headers, says where its body goes; null drops the connection. Without it the body is kept.
    std::function<Sink*(const Response&)> receive;
    std::uint64_t limit = 1'000'000;  // of a body that is kept
};

struct Options {
    std::chrono::seconds stall_limit{60};
    unsigned retries = 5;
    std::chrono::seconds patience{60};   // a rate limit is waited out this long, however many tries that takes
    std::optional<std::string> offline;  // the setting by which nothing is fetched; a push still goes out
    Strings plain_registries;            // hosts that may be spoken to without TLS
};

// Carries one request and its reply, with no redirect and no retry. Any thread may use it.
class Transport : Immovable {
public:
    virtual ~Transport() = default;
    // A connection that is silent for `stall_limit` is a Transient error.
    virtual Response exchange(const Request& request, std::chrono::seconds stall_limit) = 0;
};

std::unique_ptr<Transport> curl_transport();

// The program's one way onto the network. Any thread may use it.
class Client : Immovable {
public:
    Client(Transport& transport, Options options, Reporter& reporter)
        : transport_(transport), options_(std::move(options)), reporter_(reporter) {}

    // One try, following redirects. A failure below HTTP is a Transient error where another try may help.
    Response send(const Request& request);
    // Tries until a reply is final or the retries are spent.
    Response fetch(const Request& request);
    Response retrying(const std::function<Response()>& attempt);

    const Options& options() const { return options_; }
    Reporter& reporter() const { return reporter_; }

private:
    Response send_once(const Request& request);

    Transport& transport_;
    Options options_;
    Reporter& reporter_;
};

// Counts and paces the tries at one thing.
class Backoff {
public:
    explicit Backoff(const Client& client, unsigned least_retries = 0)
        : client_(client), retries_(std::max(client.options().retries, least_retries)) {}
    // Waits and returns true where the reply asks for another try and one is left.
    bool again(const Response& response);
    // Waits where the error is Transient and a try is left; else throws it, no longer Transient.
    void after(const Error& error);
    // For when a try got somewhere.
    void reset() { failures_ = 0; }

private:
    void wait(const std::string& why, const std::string& retry_after);

    const Client& client_;
    unsigned retries_;
    unsigned failures_ = 0;
    std::chrono::milliseconds waited_{0};
};

bool is_transient(long status);
// `jitter` lies in [0, 1]; `retry_after` is the header, in seconds or as a date.
std::chrono::milliseconds retry_delay(unsigned failures, double jitter, const std::string& retry_after,
                                      std::time_t now);

}  // namespace cudalayer::http
