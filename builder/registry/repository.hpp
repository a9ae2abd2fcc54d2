#pragma once

#include "builder/registry/login.hpp"
#include "builder/store/package.hpp"
#include "layers/oci/manifest.hpp"

namespace cudalayer {

// One repository of a registry, by the OCI distribution API. Any thread may use it.
class Repository : Immovable {
public:
    enum class Access { Pull, Push };
    Repository(const Reference& reference, Access access, http::Client& client);

    // Nothing where it is absent.
    std::optional<Document> manifest(const std::string& version);
    std::optional<Digest> manifest_digest(const std::string& version);
    http::Response put_manifest(const std::string& version, const Document& document);
    bool has_blob(const Digest& digest);
    Remote blob(const Digest& digest);

    // The address of `path` below the repository.
    http::Url url(const std::string& path);
    // One try, logged in. `also` is a further scope to ask a token for.
    http::Response send(http::Request request, const std::string& also = "");
    http::Response fetch(const http::Request& request);
    // Names the host, the repository, the status and the likely cause.
    Error refusal(const std::string& action, const http::Response& response);

    const Reference& reference() const { return reference_; }
    http::Client& client() const { return client_; }

private:
    http::Url connect();

    Reference reference_;
    Access access_;
    http::Client& client_;
    http::Tls tls_;
    Login login_;
    std::mutex mutex_;
    std::optional<http::Url> root_;
};

}  // namespace cudalayer
