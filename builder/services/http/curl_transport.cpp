#include <curl/curl.h>

#include "build_info.hpp"
#include "builder/services/http/client.hpp"
#include "layers/os/file.hpp"
#include "layers/os/system.hpp"
#include "layers/util/task.hpp"

namespace cudalayer::http {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t max_error_body = 65536;
constexpr std::uint64_t max_bundle_size = 16'000'000;

// Unwinds a producer whose bytes the server no longer wants.
struct Answered : std::exception {};

// As a Sink it takes the request's body, and runs libcurl until those bytes are out. So an upload needs no thread.
class Transfer final : public Sink {
public:
    Transfer(CURLM* multi, const Request& request, std::chrono::seconds stall_limit)
        : multi_(multi), request_(request), stall_limit_(stall_limit), response_{.url = request.url} {
        set_request();
        set_route();
    }
    ~Transfer() override { curl_multi_remove_handle(multi_, easy_.get()); }

    void write(std::string_view bytes) override {
        if (bytes.empty()) return;
        pending_ = bytes;
        drive([&] { return pending_.empty(); });
        if (!pending_.empty()) throw Answered();
    }

    Response run() {
        try {
            if (request_.produce) request_.produce(*this);
        } catch (const Answered&) {
            if (response_.ok() && (result_ == CURLE_OK || response_.is_web_page()))
                throw wrong_reply(response_, "a receipt for the whole body");
        }
        produced_ = true;
        drive([] { return false; });
        // A server that refuses a body often resets the connection behind its answer.
        if (result_ != CURLE_OK && !dropped_ && response_.status < 400) throw failure();
        if (!started_ && response_.ok() && request_.receive) request_.receive(response_);
        return std::move(response_);
    }

private:
    template <class Value>
    void set(CURLoption option, Value value) {
        curl_easy_setopt(easy_.get(), option, value);
    }

    void add_header(const std::string& header) {
        if (std::any_of(header.begin(), header.end(), is_control)) {
            throw Error("the {} header for {} would hold a control character", split_once(header, ":").first,
                        request_.url.safe());
        }
        headers_.reset(curl_slist_append(headers_.release(), header.c_str()));
    }

    void set_request() {
        set(CURLOPT_URL, request_.url.wire().c_str());
        set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
        set(CURLOPT_USERAGENT, fmt::format("cudalayer/{}", build_info::version).c_str());
        set(CURLOPT_NOSIGNAL, 1L);
        set(CURLOPT_ERRORBUFFER, message_.data());
        set(CURLOPT_HEADERFUNCTION, &call<&Transfer::on_header>);
        set(CURLOPT_WRITEFUNCTION, &call<&Transfer::on_body>);
        set(CURLOPT_READFUNCTION, &call<&Transfer::on_send>);
        for (const auto option : {CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_READDATA}) set(option, this);
        set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
        if (request_.receive) set(CURLOPT_BUFFERSIZE, static_cast<long>(chunk_size));
        if (request_.compressed) set(CURLOPT_ACCEPT_ENCODING, "");
        if (const auto netrc = environment("NETRC"); !netrc.empty()) set(CURLOPT_NETRC_FILE, netrc.c_str());

        set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
        if (request_.method == "HEAD") set(CURLOPT_NOBODY, 1L);
        if (request_.produce) {
            set(CURLOPT_UPLOAD, 1L);
            set(CURLOPT_UPLOAD_BUFFERSIZE, static_cast<long>(2 * chunk_size));
            if (request_.length) set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(*request_.length));
        } else if (request_.method.starts_with('P')) {
            set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
            set(CURLOPT_POSTFIELDS, request_.body.empty() ? "" : request_.body.data());
        }
        add_header("Expect:");
        for (const auto& header : request_.headers) add_header(header);
    }

    // This waits for the body's first byte, which may take longer to make than a token lasts.
    void launch() {
        if (const auto authorization = request_.authorization(); !authorization.empty()) {
            add_header("Authorization: " + authorization);
        } else if (request_.netrc) {
            set(CURLOPT_NETRC, static_cast<long>(CURL_NETRC_OPTIONAL));
        }
        set(CURLOPT_HTTPHEADER, headers_.get());
        curl_multi_add_handle(multi_, easy_.get());
        launched_ = true;
    }

    void set_route() {
        // libcurl reads the proxy variables itself, but for the upper-case one that pip and Docker also take.
        const auto proxy = environment("HTTP_PROXY");
        if (!request_.url.is_https() && environment("http_proxy").empty() && !proxy.empty())
            set(CURLOPT_PROXY, proxy.c_str());
        if (request_.url.is_loopback()) set(CURLOPT_PROXY, "");
        if (request_.url.is_https()) set_trust();
    }

    void set_trust() {
        // Windows would refuse a CA that publishes no list of what it revoked, as most private ones do not.
        set(CURLOPT_SSL_OPTIONS, static_cast<long>(CURLSSLOPT_REVOKE_BEST_EFFORT));
        // A distribution's libcurl knows where the system's roots are. The one in a released file must be told.
        const auto* built_in = curl_version_info(CURLVERSION_NOW);
        if (const auto roots = system_roots_file(); built_in->cainfo == nullptr && !roots.empty())
            set(CURLOPT_CAINFO, roots.c_str());

        auto files = request_.tls.authorities;
        if (const auto own = variable("SSL_CERT_FILE"); !own.value.empty()) files.push_back(own);
        for (const auto& file : files) authority_sources_.push_back(file.source);
        if (!files.empty()) {
            // The system's roots stay trusted: through libcurl's folder of them, or else in the bundle.
            auto bundle = built_in->capath == nullptr ? system_roots() + "\n" : "";
            for (const auto& file : files)
                bundle += with_context(file.source, [&] { return read_file(file.value, max_bundle_size); }) + "\n";
            curl_blob blob{bundle.data(), bundle.size(), CURL_BLOB_COPY};
            set(CURLOPT_CAINFO_BLOB, &blob);
        }
        if (request_.tls.client_certificate.empty()) return;
        set(CURLOPT_SSLCERT, request_.tls.client_certificate.c_str());
        set(CURLOPT_SSLKEY, request_.tls.client_key.c_str());
    }

    // An exception must not pass through libcurl, so it waits in `error_`.
    template <auto method>
    static std::size_t call(char* data, std::size_t size, std::size_t count, void* self) noexcept {
        auto& transfer = *static_cast<Transfer*>(self);
        try {
            const auto result = (transfer.*method)(std::span(data, size * count));
            transfer.active_ = Clock::now();
            return result;
        } catch (...) {
            transfer.error_ = std::current_exception();
            return CURL_READFUNC_ABORT;
        }
    }

    std::size_t on_header(std::span<char> data) {
        const std::string_view line(data.data(), data.size());
        if (line.starts_with("HTTP/")) {
            response_.headers.clear();
            response_.status = static_cast<long>(parse_number(split_once(line, " ").second.substr(0, 3)).value_or(0));
        } else if (const auto [name, value] = split_once(line, ":"); !value.empty()) {
            auto& field = response_.headers[lower(name)];
            field.append(field.empty() ? "" : ", ").append(trim(value));
        }
        return data.size();
    }

    std::size_t on_body(std::span<char> data) {
        const std::string_view bytes(data.data(), data.size());
        if (response_.ok() && request_.receive) {
            if (!std::exchange(started_, true)) receiver_ = request_.receive(response_);
            dropped_ = receiver_ == nullptr;
            if (!dropped_) receiver_->write(bytes);
        } else if (response_.ok()) {
            const auto announced = parse_number(response_.header("content-length")).value_or(0);
            if (std::max<std::uint64_t>(announced, response_.body.size() + bytes.size()) > request_.limit) {
                throw Error("the reply from {} is over the limit of {}", request_.url.safe(),
                            human_size(request_.limit));
            }
            response_.body += bytes;
        } else {
            response_.body += bytes;
            dropped_ = response_.body.size() > max_error_body;
        }
        return dropped_ ? 0 : data.size();
    }

    std::size_t on_send(std::span<char> room) {
        if (pending_.empty()) return produced_ ? 0 : CURL_READFUNC_PAUSE;
        const auto count = pending_.copy(room.data(), room.size());
        pending_.remove_prefix(count);
        return count;
    }

    template <class Enough>
    void drive(Enough enough) {
        if (!launched_) launch();
        if (!result_ && request_.produce) curl_easy_pause(easy_.get(), CURLPAUSE_CONT);
        active_ = Clock::now();
        while (!result_ && !enough()) {
            check_cancelled();
            int count = 0;
            curl_multi_perform(multi_, &count);
            if (const auto* done = curl_multi_info_read(multi_, &count)) result_ = done->data.result;
            if (error_) std::rethrow_exception(error_);
            if (result_ || enough()) return;
            if (Clock::now() - active_ > stall_limit_) {
                throw Error("{} {} stalled for {} s", request_.method, request_.url.safe(), stall_limit_.count())
                    .as(Error::Kind::Transient);
            }
            curl_multi_poll(multi_, nullptr, 0, 50, nullptr);
        }
    }

    // Empty where none is set.
    std::string proxy_variable() const {
        if (request_.url.is_loopback()) return "";
        auto names =
            request_.url.is_https() ? Strings{"https_proxy", "HTTPS_PROXY"} : Strings{"http_proxy", "HTTP_PROXY"};
        names.insert(names.end(), {"all_proxy", "ALL_PROXY"});
        std::erase_if(names, [](const std::string& name) { return environment(name).empty(); });
        return names.empty() ? "" : names[0];
    }

    // Throws Exhausted where the fault is not the transfer's.
    Error failure() const {
        const auto code = result_.value_or(CURLE_OK);
        // libcurl quotes a malformed proxy setting, password and all.
        const bool detailed = message_[0] != '\0' && !contains(message_.data(), "@");
        auto error = Error("{} {} failed: {}", request_.method, request_.url.safe(),
                           detailed ? message_.data() : curl_easy_strerror(code));
        if (code == CURLE_OUT_OF_MEMORY || contains(message_.data(), "thread failed to start"))
            throw Exhausted(error.what());
        if (code == CURLE_SSL_CACERT_BADFILE && !authority_sources_.empty())
            error.set_hint("the CAs came from {}, and must be in PEM form", join(authority_sources_));
        if (code == CURLE_PEER_FAILED_VERIFICATION)
            error.set_hint("for a private CA, set SSL_CERT_FILE, or put a registry's in ~/.docker/certs.d/HOST/ca.crt");
        if (contains(std::array{CURLE_PEER_FAILED_VERIFICATION, CURLE_SSL_CACERT_BADFILE, CURLE_SSL_CERTPROBLEM}, code))
            return std::move(error).as(Error::Kind::Untrusted);
        if (code == CURLE_SSL_CONNECT_ERROR && on_windows)
            error.set_hint("if the server speaks plain HTTP and is a registry, --insecure-registry HOST allows that");
        if (code == CURLE_SSL_CONNECT_ERROR && contains(message_.data(), "wrong version number")) {
            return std::move(error).hint(
                "the server speaks plain HTTP; for a registry, --insecure-registry HOST allows that");
        }
        const std::array unreached = {CURLE_COULDNT_RESOLVE_PROXY, CURLE_COULDNT_CONNECT, CURLE_UNSUPPORTED_PROTOCOL};
        if (const auto proxy = proxy_variable(); contains(unreached, code) && !proxy.empty())
            error.set_hint("{} names a proxy, which holds for every host that NO_PROXY lacks", proxy);
        const std::array lasting = {CURLE_URL_MALFORMAT, CURLE_COULDNT_RESOLVE_PROXY};
        return std::move(error).as(contains(lasting, code) ? Error::Kind::Failure : Error::Kind::Transient);
    }

    CURLM* multi_;
    const Request& request_;
    std::chrono::seconds stall_limit_;
    Response response_;
    Handle<curl_slist, curl_slist_free_all> headers_;
    std::array<char, CURL_ERROR_SIZE> message_{};
    Handle<CURL, curl_easy_cleanup> easy_{allocated(curl_easy_init())};
    Strings authority_sources_;
    std::string_view pending_;
    Sink* receiver_ = nullptr;
    bool launched_ = false;
    bool produced_ = false;
    bool started_ = false;
    bool dropped_ = false;
    Clock::time_point active_;
    std::optional<CURLcode> result_;
    std::exception_ptr error_;
};

class CurlTransport final : public Transport {
public:
    Response exchange(const Request& request, std::chrono::seconds stall_limit) override {
        auto multi = take_idle();
        auto response = Transfer(multi.get(), request, stall_limit).run();
        const std::lock_guard lock(mutex_);
        idle_.push_back(std::move(multi));
        return response;
    }

private:
    using Multi = Handle<CURLM, curl_multi_cleanup>;

    Multi take_idle() {
        // Starting libcurl takes milliseconds, which a command that stays off the network should not pay.
        static const auto started = curl_global_init(CURL_GLOBAL_DEFAULT);
        if (started != CURLE_OK) throw Exhausted("cannot start libcurl");
        const std::lock_guard lock(mutex_);
        if (idle_.empty()) return Multi(allocated(curl_multi_init()));
        auto multi = std::move(idle_.back());
        idle_.pop_back();
        return multi;
    }

    std::mutex mutex_;
    std::vector<Multi> idle_;  // each with its open connections
};

}  // namespace

std::unique_ptr<Transport> curl_transport() { return std::make_unique<CurlTransport>(); }

}  // namespace cudalayer::http
