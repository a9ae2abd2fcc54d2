#include "builder/services/index/debian.hpp"

#include "build_info.hpp"

namespace cudalayer {

std::vector<http::Url> package_urls(const Pin& pin, const Snapshot& snapshot, const std::string& named,
                                    const std::string& built_in) {
    const auto below = [](const std::string& root, const std::string& path) {
        return http::Url::parse(root).as_folder().below(replace_all(path, "+", "%2B"));
    };
    if (!named.empty()) return {below(named, pin.file)};
    const auto [archive, path] = split_once(pin.file, "/");
    std::vector<http::Url> urls;
    if (!built_in.empty()) urls.push_back(below(built_in, pin.file));
    urls.push_back(below(snapshot.root, fmt::format("{}/{}/{}", archive, snapshot.timestamp, path)));
    return urls;
}

void DebianMirror::locate(const Pin& pin) {
    if (!is_here(pin)) read_package([&] { return open(pin); }, [](Package& /*package*/) {});
}

std::unique_ptr<Package> DebianMirror::open(const Pin& pin) {
    if (const auto path = local_.find(pin)) return std::make_unique<Package>(pin, std::make_shared<File>(*path));
    return store_.open(pin, [this, pin] { return remote(pin); });
}

Remote DebianMirror::remote(const Pin& pin) const {
    if (const auto& offline = client_.options().offline)
        throw Error("it is not in the cache or --find-links, and {} is set", *offline);
    const auto urls = with_context(named_url_.value.empty() ? "the Debian mirror" : named_url_.source, [&] {
        return package_urls(pin, snapshot_, named_url_.value, build_info::default_debian_mirror);
    });
    return {[this, urls](http::Request request) { return get(urls, std::move(request)); },
            [this](const http::Response& response) { return explain(response); }};
}

http::Response DebianMirror::get(const std::vector<http::Url>& urls, http::Request request) const {
    request.netrc = true;
    request.url = urls.front();
    if (urls.size() == 1) return client_.send(request);
    try {
        // The built-in mirror may have dropped this version.
        if (auto response = client_.send(request); response.ok()) return response;
    } catch (const Error&) {
        // Or it may be out of reach here.
    }
    request.url = urls.back();
    return client_.send(request);
}

Error DebianMirror::explain(const http::Response& response) const {
    auto error = Error("{} answered {}", response.url.safe(), response.status);
    if (named_url_.value.empty())
        return std::move(error).hint("--debian-mirror names a mirror, and --find-links takes .deb files");
    return std::move(error).hint(
        "{} is the root above debian/ and debian-security/. Mirrors drop superseded packages; without it, Debian's "
        "snapshot archive is asked too",
        named_url_.source);
}

}  // namespace cudalayer
