#pragma once

#include "builder/http/client.hpp"
#include "layers/base/digest.hpp"
#include "layers/os/file.hpp"
#include "layers/wheel/wheel_name.hpp"

namespace cudalayer {

// A wheel that an index or a --find-links folder offers.
struct Link {
    std::string file;
    WheelName name;
    std::optional<Digest> sha256;
    std::uint64_t size = 0;
    std::string requires_python;
    std::optional<std::string> yanked;  // the reason
    bool has_metadata = false;          // as a PEP 658 file
    std::optional<http::Url> url;
    fs::path local;
};

// The wheels on a project's page, which is PEP 691 JSON or PEP 503 HTML by its Content-Type.
std::vector<Link> parse_page(const http::Response& page);

// A JSON page of these links without their URLs, for the cache.
std::string page_without_urls(const std::vector<Link>& links);
constexpr auto json_page_type = "application/vnd.pypi.simple.v1+json";

}  // namespace cudalayer
