#pragma once

#include "builder/http/client.hpp"

namespace cudalayer::http {

// One request and its reply, driven on this thread through a libcurl multi handle. Redirects are not followed.
Response transfer(void* multi, const Request& request, std::chrono::seconds stall_limit);

}  // namespace cudalayer::http
