#pragma once

#include "builder/services/http/client.hpp"
#include "layers/oci/reference.hpp"

namespace cudalayer {

struct Credentials {
    std::string user;
    std::string password;
    std::string identity_token;
    std::string source;          // where they came from, or why there are none; never a secret
    std::string registry_token;  // sent to the registry as it is, with no token service

    bool empty() const { return user.empty() && password.empty() && identity_token.empty() && registry_token.empty(); }
};

// What Docker or Podman would log in with. A helper that fails gives none, so that a public pull still works.
Credentials find_credentials(const Reference& repository);

// The CAs and the client certificate in Docker's and Podman's certs.d folders for a host.
http::Tls find_certificates(const std::string& host);

}  // namespace cudalayer
