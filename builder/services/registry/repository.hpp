#pragma once

#include <atomic>
#include <set>

#include "builder/services/registry/login.hpp"
#include "builder/services/store/package.hpp"
#include "layers/oci/manifest.hpp"

namespace cudalayer {

// The codes in a registry's error body, such as DIGEST_INVALID.
std::set<std::string> error_codes(const http::Response& response);

// One repository of a registry, by the OCI distribution API. Any thread may use it, but only one may put manifests.
class Repository : Immovable {
public:
    enum class Access { Pull, Push };
    Repository(const Reference& reference, Access access, http::Client& client);

    // Nothing where it is absent.
    std::optional<Document> manifest(const std::string& version);
    std::optional<Digest> manifest_digest(const std::string& version);
    // True where one HEAD shows that the tag points at this manifest. False also where the registry does not say.
    bool confirms_tag(const std::string& tag, const Digest& digest);
    // Returns once `version` reads back as this document. One that was damaged on the way is sent again.
    // `on_lost_blob` is called before the next try where the registry lacks a blob that the document names.
    void put_manifest(const std::string& version, const Document& document,
                      const std::function<void()>& on_lost_blob = nullptr);
    // What the registry last said that it stored, where that was not what put_manifest() sent.
    const std::optional<Digest>& last_damaged_manifest() const { return damaged_; }
    bool has_blob(const BlobId& id);
    Remote blob(const Digest& digest);

    // The address of `path` below the repository.
    http::Url url(const std::string& path);
    // One try, logged in. A web page in place of the registry's reply is an error. `also` is a further scope to ask a
    // token for.
    http::Response send(http::Request request, const std::string& also = "");
    http::Response fetch(const http::Request& request);
    // Names the host, the repository, the status and the likely cause.
    Error refusal(const std::string& action, const http::Response& response);
    // True once a refusal was for too many requests.
    bool is_rate_limited() const { return is_rate_limited_; }

    const Reference& reference() const { return reference_; }
    http::Client& client() const { return client_; }

private:
    http::Url connect();
    std::string rate_limit_advice();
    Document checked_manifest(const std::string& version, http::Response response) const;
    void read_back(const std::string& version, const Document& document);

    Reference reference_;
    Access access_;
    http::Client& client_;
    http::Tls tls_;
    Login login_;
    std::mutex mutex_;
    std::optional<http::Url> root_;
    std::optional<Digest> damaged_;
    std::atomic<bool> is_rate_limited_ = false;
};

}  // namespace cudalayer
