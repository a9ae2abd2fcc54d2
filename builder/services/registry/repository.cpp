#include "builder/services/registry/repository.hpp"

#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

Strings accept_manifests() {
    return {fmt::format("Accept: {}, {}, {}, {}", oci_format.manifest, oci_format.index, docker_format.manifest,
                        docker_format.index)};
}

// What a registry says in its JSON error body. Proxies send HTML or nothing instead.
std::string complaint(const std::string& body) {
    try {
        return read_json("", body, [](const Json& json) {
            const auto& error = json.at("errors").at(0);
            auto words = split(optional_field<std::string>(error, "code") + " " +
                                   optional_field<std::string>(error, "message").substr(0, 300),
                               " \n");
            for (auto& word : words) word = contains(word, "://") ? split_once(word, "?").first : word;
            return " (" + join(words, " ") + ")";
        });
    } catch (const Error&) {
        return "";
    }
}

// Docker Hub's limit on pulls lasts hours, unlike its limit on bursts and those of other registries. A mirror may pass
// on the words without the header, which gives the pulls that are left and the window in seconds: "0;w=21600".
bool is_out_of_pulls(const http::Response& response) {
    if (response.status != 429) return false;
    const auto [left, window] = split_once(response.header("ratelimit-remaining"), ";w=");
    return (left == "0" && parse_number(window).value_or(0) >= 3600) || contains(response.body, "pull rate limit");
}

// A manifest goes in by its digest first, so a refusal under a tag is about the tag. Each registry has its own status.
void explain_refused_manifest(Error& error, const std::string& version, long status) {
    if (version.starts_with("sha256:")) {
        if (status == 400 || status == 415)
            error.set_hint("if it takes no OCI types, pass --format docker; if it takes no index, build one platform");
    } else if (contains(std::array{400, 403, 405, 409, 412}, status)) {
        error.set_hint(
            "it took the image, so most likely the tag is immutable and points at another image; choose a new one");
    }
}

}  // namespace

std::set<std::string> error_codes(const http::Response& response) {
    try {
        return read_json("", response.body, [](const Json& json) {
            std::set<std::string> codes;
            for (const auto& error : json.at("errors")) codes.insert(optional_field<std::string>(error, "code"));
            return codes;
        });
    } catch (const Error&) {
        return {};
    }
}

Repository::Repository(const Reference& reference, Access access, http::Client& client)
    : reference_{reference.registry, reference.repository},
      access_(access),
      client_(client),
      tls_(find_certificates(reference.registry)),
      login_(reference, client) {}

// Only loopback and the hosts that the user named may do without TLS. This first request carries no credentials.
http::Url Repository::connect() {
    const auto& host = reference_.registry;
    const auto secure = http::Url::parse("https://" + (host == "docker.io" ? "registry-1.docker.io" : host) + "/v2/");
    const auto plain = http::Url::parse("http://" + host + "/v2/");
    const auto answers = [](const http::Response& reply) {
        return reply.ok() || reply.status == 401 || http::is_transient(reply.status);
    };
    const auto response = client_.retrying([&] {
        if (secure.is_loopback() || contains(client_.options().plain_registries, host)) {
            try {
                if (auto reply = client_.send({.url = plain, .tls = tls_}); answers(reply) || reply.status == 404)
                    return reply;
            } catch (const Error& error) {
                if (error.kind() != Error::Kind::Transient) throw;
                // If TLS fails too, the first failure is the one to try again.
                try {
                    return client_.send({.url = secure, .tls = tls_});
                } catch (const Error& second) {
                    throw second.kind() == Error::Kind::Untrusted ? second : error;
                }
            }
        }
        return client_.send({.url = secure, .tls = tls_});
    });
    if (response.status == 404) throw Error("{} is not a container registry: it answers 404 for /v2/", host);
    if (http::is_transient(response.status)) throw refusal("reach", response);
    if (response.ok() && response.is_web_page() && !response.body.empty())
        throw http::wrong_reply(response, "a registry's greeting");
    auto root = response.url.origin() == plain.origin() ? plain : secure;
    if (response.status == 401 && response.url.origin() == root.origin()) login_.refused(response, "");
    return root;
}

http::Url Repository::url(const std::string& path) {
    if (access_ == Access::Pull && client_.options().offline)
        throw Error("it is not in the cache, and {} is set", *client_.options().offline)
            .hint("without it, {} is asked", reference_.registry);
    const std::lock_guard lock(mutex_);
    if (!root_) root_ = connect();
    return root_->below(reference_.repository + "/" + path);
}

http::Response Repository::send(http::Request request, const std::string& also) {
    const auto home = url("");
    if (home.is_https() && !request.url.is_https())
        throw Error("{} points to plain HTTP at {}", reference_.registry, request.url.safe());
    Strings scopes = {
        fmt::format("repository:{}:{}", reference_.repository, access_ == Access::Push ? "pull,push" : "pull")};
    if (!also.empty()) scopes.push_back(also);
    request.tls = tls_;
    for (int tries = 1;; ++tries) {
        std::string sent;
        request.authorization = [&] {
            if (request.url.origin() != home.origin()) return sent;
            // Tokens may last less than they say. Then one that another upload renewed while this body was made again
            // may have expired too.
            if (tries > 1 && request.produce) login_.drop_token(scopes);
            return sent = login_.authorization(scopes, tls_);
        };
        auto response = client_.send(request);
        if (response.ok() && response.is_web_page() && !response.body.empty())
            throw http::wrong_reply(response, "a registry's reply");
        if (response.status != 401 || response.url.origin() != home.origin() || tries == 3 ||
            !login_.refused(response, sent)) {
            return response;
        }
    }
}

http::Response Repository::fetch(const http::Request& request) {
    return client_.retrying([&] { return send(request); });
}

std::string Repository::rate_limit_advice() {
    Strings ways;
    if (!login_.has_credentials()) ways.push_back(fmt::format("run `docker login {}`", reference_.registry));
    if (reference_.registry == "docker.io") ways.emplace_back("pass --registry-mirror");
    ways.emplace_back("try again later");
    return join(ways, ", or ");
}

Error Repository::refusal(const std::string& action, const http::Response& response) {
    const auto status = response.status;
    auto error =
        Error("cannot {} {}: the registry answered {}{}", action, reference_.name(), status, complaint(response.body));
    if (status == 401 || status == 403) return std::move(error).hint("{}", login_.advice());
    if (status == 404)
        return std::move(error).hint("check the name; some registries need the repository to be created first");
    if (status == 413) return std::move(error).hint("the registry or a proxy before it limits the size of a request");
    if (status == 429 && access_ == Access::Pull) {
        is_rate_limited_ = true;
        const auto* cause = is_out_of_pulls(response) ? "the limit on pulls is used up, and lasts for hours"
                                                      : "the registry limits the rate of requests";
        return std::move(error).hint("{}; {}", cause, rate_limit_advice());
    }
    if (http::is_transient(status))
        return std::move(error).hint("the registry or a proxy before it is failing or busy; try again later");
    return error;
}

Document Repository::checked_manifest(const std::string& version, http::Response response) const {
    const auto expected = version.starts_with("sha256:") ? version : response.header("docker-content-digest");
    if (expected.starts_with("sha256:") && expected != Digest::of(response.body).str()) {
        throw Error("the manifest {} of {} does not match its digest", version, reference_.name())
            .as(Error::Kind::Transient);
    }
    try {
        read_json("", response.body, [](const Json& json) { return json.at("schemaVersion").get<int>(); });
    } catch (const Error&) {
        throw http::wrong_reply(response, "a manifest");
    }
    return {response.content_type(), std::move(response.body)};
}

std::optional<Document> Repository::manifest(const std::string& version) {
    const auto get = [this, address = url("manifests/" + version)] {
        auto response = send({.url = address, .headers = accept_manifests(), .limit = max_manifest_size});
        if (is_out_of_pulls(response)) throw refusal("read", response);
        return response;
    };
    for (http::Backoff backoff(client_);;) {
        auto response = client_.retrying(get);
        if (response.status == 404) return std::nullopt;
        if (!response.ok()) throw refusal("read", response);
        try {
            return checked_manifest(version, std::move(response));
        } catch (const Error& error) {
            backoff.after(error);
        }
    }
}

std::optional<Digest> Repository::manifest_digest(const std::string& version) {
    const auto response = fetch({.method = "HEAD", .url = url("manifests/" + version), .headers = accept_manifests()});
    // Artifactory answers 403 for one that is absent.
    if (response.status == 404 || response.status == 403) return std::nullopt;
    if (!response.ok()) throw refusal("read", response);
    if (const auto digest = response.header("docker-content-digest"); digest.starts_with("sha256:"))
        return Digest::parse(digest);
    const auto document = manifest(version);
    return document ? std::optional(document->digest()) : std::nullopt;
}

// One try is enough: the caller's GET has retries, and a registry that refuses HEAD may do so in any way.
bool Repository::confirms_tag(const std::string& tag, const Digest& digest) {
    try {
        const auto response = send({.method = "HEAD", .url = url("manifests/" + tag), .headers = accept_manifests()});
        return response.ok() && response.header("docker-content-digest") == digest.str();
    } catch (const Error& error) {
        if (error.kind() != Error::Kind::Transient) throw;
        return false;
    }
}

// A registry behind a cache may show a write only a moment later, so a difference is worth another try.
void Repository::read_back(const std::string& version, const Document& document) {
    const auto response =
        send({.url = url("manifests/" + version), .headers = accept_manifests(), .limit = max_manifest_size});
    if (response.ok() && response.body == document.bytes) return;
    if (!response.ok())
        throw refusal("read the manifest " + version + " back from", response).as(Error::Kind::Transient);
    throw Error("the manifest {} of {} reads back as {}, not as {}", version, reference_.name(),
                Digest::of(response.body).str(), document.digest().str())
        .hint("something on the way changes manifests, or another client is writing the same tag")
        .as(Error::Kind::Transient);
}

void Repository::put_manifest(const std::string& version, const Document& document,
                              const std::function<void()>& on_lost_blob) {
    const auto action = "put the manifest " + version + " in";
    int times_invalid = 0;
    for (http::Backoff backoff(client_, 1);;) {
        bool blob_is_lost = false;
        try {
            const auto reply = send({.method = "PUT",
                                     .url = url("manifests/" + version),
                                     .headers = {"Content-Type: " + document.media_type},
                                     .body = document.bytes});
            const auto stored = reply.header("docker-content-digest");
            if (reply.ok() && stored.starts_with("sha256:") && stored != document.digest().str())
                damaged_ = Digest::parse(stored);
            if (reply.ok()) return read_back(version, document);
            if (backoff.again(reply)) continue;
            const auto codes = error_codes(reply);
            // distribution says these for a moment while another client pushes the same blob.
            blob_is_lost = codes.contains("MANIFEST_BLOB_UNKNOWN") || codes.contains("BLOB_UNKNOWN");
            if (blob_is_lost || codes.contains("DIGEST_INVALID")) {
                throw refusal(action, reply)
                    .hint("it was damaged on the way, or the registry lost a blob; push again")
                    .as(Error::Kind::Transient);
            }
            // Damage on the way can look like any other fault of a manifest, but does not repeat.
            const bool may_be_damage = reply.status == 400 && !codes.contains("TAG_INVALID") && ++times_invalid == 1;
            auto error = refusal(action, reply);
            explain_refused_manifest(error, version, reply.status);
            throw std::move(error).as(may_be_damage ? Error::Kind::Transient : Error::Kind::Failure);
        } catch (const Error& error) {
            backoff.after(error);
        }
        if (blob_is_lost && on_lost_blob) on_lost_blob();
    }
}

// A 200 counts only where it is about this blob. Storage behind a redirect gives its size, but not its digest.
bool Repository::has_blob(const BlobId& id) {
    const auto response = fetch({.method = "HEAD", .url = url("blobs/" + id.digest.str())});
    if (response.status == 404 || response.status == 403) return false;
    if (!response.ok()) throw refusal(access_ == Access::Push ? "push to" : "read", response);
    const auto size = parse_number(response.header("content-length")).value_or(0);
    if (const auto digest = response.header("docker-content-digest"); !digest.empty())
        return digest == id.digest.str() && (size == id.size || size == 0);
    if (response.is_web_page()) throw http::wrong_reply(response, "a blob");
    return size == id.size;
}

Remote Repository::blob(const Digest& digest) {
    return {[this, address = url("blobs/" + digest.str())](http::Request request) {
                request.url = address;
                return send(request);
            },
            [this](const http::Response& response) { return refusal("pull it from", response); }};
}

}  // namespace cudalayer
