#include "services/index/index.hpp"

#include "layers/wheel/requirement.hpp"
#include "layers/wheel/zip.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t max_page_size = 64'000'000;
constexpr std::uint64_t max_metadata_size = 16'000'000;

// A wheel on a server, read by ranges.
class RangedFile final : public Readable {
public:
    RangedFile(Remote remote, std::uint64_t size) : remote_(std::move(remote)), size_(size) {}
    std::uint64_t size() override { return size_; }
    void read_into(std::uint64_t offset, std::span<char> out) override {
        if (out.empty()) return;
        const auto bytes = remote_.range(offset, out.size());
        if (!bytes) throw Error("the index serves no ranges");
        bytes->copy(out.data(), out.size());
    }

private:
    Remote remote_;
    std::uint64_t size_;
};

// Without a hash, all that can be seen is that it is this project's, and that it was not cut before its fields ended.
bool is_metadata_of(const Link& link, const std::string& text) {
    if (link.metadata_sha256) return Digest::of(text) == link.metadata_sha256;
    return normalise_name(join(metadata_field(text, "Name"))) == link.name.project &&
           Version::try_parse(join(metadata_field(text, "Version"))) == link.name.version &&
           (contains(text, "\n\n") || contains(text, "\r\n\r\n"));
}

}  // namespace

const IndexSettings& Index::settings() {
    const std::lock_guard lock(mutex_);
    if (!settings_) settings_ = find_index_settings(named_url_);
    return *settings_;
}

std::string Index::describe() {
    if (settings().url.empty()) return "--find-links (no index is set; see --index-url)";
    if (const auto& offline = client_.options().offline)
        return "the cache or --find-links, and " + *offline + " is set";
    return fmt::format("{} (from {})", http::Url::parse(settings().url).safe(), settings().source);
}

http::Request Index::request(const http::Url& url, http::Request wanted) {
    wanted.url = url;
    wanted.netrc = true;
    wanted.tls.authorities = settings().authorities;
    return wanted;
}

Error Index::refusal(const http::Response& response) {
    auto error = Error("{} answered {}", response.url.safe(), response.status);
    if (response.status != 401 && response.status != 403) return error;
    return std::move(error).hint("the index's credentials go in its URL or in ~/.netrc; its URL came from {}",
                                 settings().source);
}

Page Index::fetch_page(const std::string& project) {
    if (settings().url.empty()) return {};
    std::optional<http::Url> root;
    try {
        root = http::Url::parse(settings().url).as_folder();
    } catch (const Error& error) {
        throw Error("the index from {} is {}", settings().source, error.what())
            .hint("a folder of wheels goes in --find-links")
            .usage();
    }
    const auto note = project + "-" + Digest::of(root->safe()).brief() + ".lines";
    if (client_.options().offline) return Page::from_cache(store_.load(Note::Pages, note).value_or(""));
    auto reply = client_.fetch(
        request(root->resolve(project + "/"),
                {.headers = {fmt::format("Accept: {}, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.01",
                                         json_page_type)},
                 .compressed = true,
                 .limit = max_page_size}));
    // PyTorch's index answers 403 for a project that it lacks.
    if (reply.status == 404 || reply.status == 403) {
        const std::lock_guard lock(mutex_);
        absent_[project] = reply.status;
        return {};
    }
    if (!reply.ok()) throw refusal(reply);
    auto page = with_context("the index from " + settings().source,
                             [&] { return Page(std::exchange(reply, {}), client_.reporter()); });
    store_.save(Note::Pages, note, page.without_urls());
    return page;
}

const Page& Index::page(const std::string& project) {
    {
        const std::lock_guard lock(mutex_);
        if (pages_.contains(project)) return pages_.at(project);
    }
    auto page = fetch_page(project);
    const std::lock_guard lock(mutex_);
    return pages_.emplace(project, std::move(page)).first->second;
}

void Index::each_local_wheel(const std::string& project, const Visit& visit) {
    for (const auto& link : local_.wheels(project)) visit(link);
}

void Index::each_remote_wheel(const std::string& project, const Visit& visit) {
    page(project).each_wheel(project, visit);
}

std::optional<long> Index::refusal_of(const std::string& project) {
    const std::lock_guard lock(mutex_);
    return absent_.contains(project) ? std::optional(absent_.at(project)) : std::nullopt;
}

Pin Index::pin(const Link& link) {
    if (link.yanked)
        client_.reporter().warning(
            fmt::format("{} was yanked: {}", link.file, link.yanked->empty() ? "no reason given" : *link.yanked));
    if (!link.local.empty()) {
        // A wheel past a limit is refused before all of it is read.
        with_context(link.local.string(), [&] {
            File file(link.local);
            check_package_size(file.size());
            const Zip directory(file);
        });
        const auto found = hash_file(link.local);
        return {link.file, found.digest, found.size};
    }
    if (!link.sha256) {
        throw Error("{} gives no SHA-256 for {}, and we hold no pin for it", describe(), link.file)
            .hint("use an index that gives hashes, or put the wheel in a --find-links folder");
    }
    return {link.file, *link.sha256, link.size};
}

Remote Index::remote(const Link& link) {
    if (!link.page) throw Error("{} is not in {}", link.file, describe());
    return {[this, url = link.url()](http::Request wanted) { return client_.send(request(url, std::move(wanted))); },
            [this](const http::Response& response) { return refusal(response); }};
}

Link Index::link(const Pin& pin) {
    if (const auto path = local_.find(pin)) return {.file = pin.file, .local = *path};
    return remote_link(pin);
}

Link Index::remote_link(const Pin& pin) {
    const auto name = WheelName::parse(pin.file);
    std::optional<Link> found;
    page(name.project).each_wheel(name.project, [&](const Link& link) {
        if (link.file == pin.file && !found) found = link;
    });
    if (found && found->sha256 && found->sha256 != pin.sha256) {
        throw Error("{} has the wrong hash in {}: {} is pinned, but it lists {}", pin.file, describe(),
                    pin.sha256.str(), found->sha256->str());
    }
    if (found) return *found;
    auto error = Error("{} is not in {}", pin.file, describe());
    if (const auto status = refusal_of(name.project))
        error.set_hint("the index answered {} for the project; check its URL and credentials", *status);
    throw std::move(error);
}

void Index::locate(const Pin& pin) {
    if (!is_here(pin)) remote(remote_link(pin));
}

std::unique_ptr<Package> Index::open(const Pin& pin) {
    if (const auto path = local_.find(pin); path && !store_.has(pin.sha256))
        return std::make_unique<Package>(pin, std::make_shared<File>(*path));
    return store_.open(pin, [this, pin] { return remote(remote_link(pin)); });
}

std::optional<std::string> Index::metadata_file(const Link& link) {
    if (!link.page || !link.has_metadata) return std::nullopt;
    const auto [path, query] = split_once(link.href, "?");
    const auto url = link.page->resolve(path + ".metadata" + (query.empty() ? "" : "?" + query));
    auto reply = client_.fetch(request(url, {.limit = max_metadata_size}));
    if (reply.ok() && is_metadata_of(link, reply.body)) return std::move(reply.body);
    client_.reporter().detail(url.safe() + " is not the whole metadata of its wheel, so the wheel is read");
    return std::nullopt;
}

// The zip's CRC checks it.
std::optional<std::string> Index::metadata_by_ranges(const Link& link) {
    if (!link.page || (link.sha256 && store_.has(*link.sha256))) return std::nullopt;
    auto size = link.size;
    if (size == 0) {
        const auto head = client_.fetch(request(link.url(), {.method = "HEAD"}));
        size = head.ok() ? parse_number(head.header("content-length")).value_or(0) : 0;
    }
    try {
        const auto get = [&](http::Request wanted) { return client_.fetch(request(link.url(), std::move(wanted))); };
        RangedFile file({get}, size);
        return Zip(file).metadata();
    } catch (const Error& error) {
        if (error.ends_everything()) throw;
        client_.reporter().detail(fmt::format("{} is downloaded for its metadata: {}", link.file, error.what()));
        return std::nullopt;
    }
}

// The PEP 658 file, else ranges, else the whole wheel.
std::string Index::metadata(const Link& link) {
    if (!link.local.empty()) {
        File file(link.local);
        return with_context(link.file, [&] { return Zip(file).metadata(); });
    }
    const auto note = (link.sha256 ? link.sha256->hex() : Digest::of(settings().url + link.file).hex()) + ".txt";
    if (auto kept = store_.load(Note::Metadata, note)) return *kept;
    if (auto kept = client_.options().offline ? store_.load(Note::Pages, note) : std::nullopt) return *kept;

    auto metadata = metadata_file(link);
    // What no hash ties to this wheel serves only --offline, as a page does.
    const bool is_proven = link.sha256 && (!metadata || link.metadata_sha256);
    if (!metadata) metadata = metadata_by_ranges(link);
    if (!metadata)
        read_package([&] { return open(pin(link)); }, [&](Package& wheel) { metadata = Zip(wheel).metadata(); });
    store_.save(is_proven ? Note::Metadata : Note::Pages, note, *metadata);
    return *metadata;
}

}  // namespace cudalayer
