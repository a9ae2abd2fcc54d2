#include "builder/index/index.hpp"

#include <set>

#include "layers/wheel/requirement.hpp"
#include "layers/wheel/zip.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t max_page_size = 64'000'000;
constexpr std::uint64_t max_metadata_size = 16'000'000;

// A wheel on a server, read by ranges.
class RangedFile final : public Readable {
public:
    struct Unsupported : std::exception {};

    RangedFile(Remote remote, std::uint64_t size) : remote_(std::move(remote)), size_(size) {}
    std::uint64_t size() override { return size_; }
    void read_into(std::uint64_t offset, std::span<char> out) override {
        if (out.empty()) return;
        const auto bytes = remote_.range(offset, out.size());
        if (!bytes) throw Unsupported();
        bytes->copy(out.data(), out.size());
    }

private:
    Remote remote_;
    std::uint64_t size_;
};

bool runs_on(const Link& link, const PythonTarget& target) {
    try {
        return link.name.suits(target) &&
               Specifier::parse(link.requires_python).allows(Version::parse(target.python + ".99"));
    } catch (const Error&) {
        return true;  // pip too passes over a Requires-Python that is malformed
    }
}

std::optional<Link> best_of(const std::vector<Link>& links, const WheelQuery& query) {
    const auto any = [&](auto test) { return std::any_of(query.specifiers.begin(), query.specifiers.end(), test); };
    const bool exact = any([](const Specifier& each) { return each.is_exact(); });
    const bool early = any([](const Specifier& each) { return each.names_prerelease(); });
    const Link* best = nullptr;
    for (const auto& link : links) {
        const auto& version = link.name.version;
        if ((link.yanked && !exact) || (version.is_prerelease() && !early) || contains(query.rejected, version) ||
            any([&](const Specifier& each) { return !each.allows(version); }) || !runs_on(link, query.target)) {
            continue;
        }
        if (best == nullptr || version > best->name.version ||
            (version == best->name.version && is_preferred(link.file, best->file, query.target.platform))) {
            best = &link;
        }
    }
    return best != nullptr ? std::optional(*best) : std::nullopt;
}

}  // namespace

bool is_preferred(const std::string& file, const std::string& other, const Platform& platform) {
    const auto ours = WheelName::parse(file);
    const auto theirs = WheelName::parse(other);
    if (ours.build != theirs.build) return ours.build > theirs.build;
    return std::pair(ours.glibc_level(platform), file) < std::pair(theirs.glibc_level(platform), other);
}

const IndexSettings& Index::settings() {
    const std::lock_guard lock(mutex_);
    if (!settings_) settings_ = find_index_settings(named_url_);
    return *settings_;
}

std::string Index::describe() {
    if (settings().url.empty()) return "--find-links (no index is set; see --index-url)";
    if (client_.options().offline) return "the cache or --find-links, and --offline is set";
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

std::vector<Link> Index::fetch_links(const std::string& project) {
    if (settings().url.empty()) return {};
    std::optional<http::Url> root;
    try {
        root = http::Url::parse(settings().url).as_folder();
    } catch (const Error& error) {
        throw Error("the index from {} is {}", settings().source, error.what())
            .hint("a folder of wheels goes in --find-links")
            .usage();
    }
    const auto note = project + "-" + Digest::of(root->safe()).brief();
    if (client_.options().offline) {
        const auto kept = store_.load("pages", note);
        return kept ? parse_page({.headers = {{"content-type", json_page_type}}, .body = *kept}) : std::vector<Link>();
    }
    const auto page = client_.fetch(
        request(root->resolve(project + "/"),
                {.headers = {fmt::format("Accept: {}, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.01",
                                         json_page_type)},
                 .compressed = true,
                 .limit = max_page_size}));
    // PyTorch's index answers 403 for a project that it lacks.
    if (page.status == 404 || page.status == 403) {
        const std::lock_guard lock(mutex_);
        absent_[project] = page.status;
        return {};
    }
    if (!page.ok()) throw refusal(page);
    auto links = parse_page(page);
    std::erase_if(links, [&](const Link& link) { return link.name.project != project; });
    store_.save("pages", note, page_without_urls(links));
    return links;
}

std::vector<Link> Index::remote_links(const std::string& project) {
    {
        const std::lock_guard lock(mutex_);
        if (pages_.contains(project)) return pages_.at(project);
    }
    auto links = fetch_links(project);
    const std::lock_guard lock(mutex_);
    return pages_[project] = std::move(links);
}

std::vector<Link> Index::links(const std::string& project) {
    auto links = local_.wheels(project);
    for (auto& link : remote_links(project)) links.push_back(std::move(link));
    return links;
}

std::optional<Link> Index::best(const WheelQuery& query) {
    const bool exact =
        std::any_of(query.specifiers.begin(), query.specifiers.end(), [](const auto& each) { return each.is_exact(); });
    if (auto here = best_of(local_.wheels(query.project), query); here && exact) return here;
    return best_of(links(query.project), query);
}

Error Index::missing(const WheelQuery& query) {
    std::set<Version> versions;
    for (const auto& link : links(query.project)) {
        if (runs_on(link, query.target) && !link.yanked) versions.insert(link.name.version);
    }
    Strings wanted;
    for (const auto& specifier : query.specifiers) {
        if (!contains(wanted, specifier.str())) wanted.push_back(specifier.str());
    }
    auto error = Error("no wheel of {}{} for {} is in {}", query.project, join(split(join(wanted, ","), ","), ","),
                       query.target.platform.str() +
                           (query.project.starts_with("nvidia-") ? "" : " and Python " + query.target.python),
                       describe());
    if (const std::lock_guard lock(mutex_); absent_.contains(query.project)) {
        return std::move(error).hint(
            "the index answered {} for the project; check its URL{}", absent_.at(query.project),
            absent_.at(query.project) == 403 ? " and its credentials" : ", which often ends in /simple");
    }
    if (versions.empty()) return error;
    // Up to three on each side of the version that was named.
    const auto named =
        Version::try_parse(replace_all(join(split(split_once(join(wanted, ","), ",").first, "<>=!~"), ""), ".*", ""));
    auto at = named ? versions.lower_bound(*named) : versions.end();
    for (int i = 0; i < 3 && at != versions.begin(); ++i) --at;
    Strings nearest;
    for (; at != versions.end() && nearest.size() < 6; ++at) nearest.push_back(at->str());
    return std::move(error).hint("the nearest versions are {}", join(nearest)).usage();
}

Pin Index::pin(const Link& link) {
    if (link.yanked)
        client_.reporter().warning(
            fmt::format("{} was yanked: {}", link.file, link.yanked->empty() ? "no reason given" : *link.yanked));
    if (!link.local.empty()) {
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
    if (!link.url) throw Error("{} is not in {}", link.file, describe());
    return {[this, url = *link.url](http::Request wanted) { return client_.send(request(url, std::move(wanted))); },
            [this](const http::Response& response) { return refusal(response); }};
}

Link Index::link(const Pin& pin) {
    if (const auto path = local_.find(pin)) return {.file = pin.file, .local = *path};
    return remote_link(pin);
}

Link Index::remote_link(const Pin& pin) {
    const auto name = WheelName::parse(pin.file);
    for (const auto& link : remote_links(name.project)) {
        if (link.file != pin.file) continue;
        if (link.sha256 && link.sha256 != pin.sha256) {
            throw Error("{} has the wrong hash in {}: {} is pinned, but it lists {}", pin.file, describe(),
                        pin.sha256.str(), link.sha256->str());
        }
        return link;
    }
    auto error = Error("{} is not in {}", pin.file, describe());
    if (const std::lock_guard lock(mutex_); absent_.contains(name.project)) {
        throw std::move(error).hint("the index answered {} for the project; check its URL and credentials",
                                    absent_.at(name.project));
    }
    throw std::move(error);
}

std::unique_ptr<Package> Index::open(const Pin& pin) {
    if (const auto path = local_.find(pin); path && !store_.has(pin.sha256))
        return std::make_unique<Package>(pin, std::make_shared<File>(*path));
    return store_.open(pin, [this, pin] { return locate(pin); });
}

// The PEP 658 file, else ranges, else the whole wheel.
std::string Index::fetch_metadata(const Link& link) {
    if (link.url && link.has_metadata) {
        const auto [path, query] = split_once(link.url->wire(), "?");
        const auto reply = client_.fetch(request(
            link.url->resolve(path + ".metadata" + (query.empty() ? "" : "?" + query)), {.limit = max_metadata_size}));
        // A proxy's login or maintenance page would read as a project that needs nothing.
        if (reply.ok() && normalise_name(join(metadata_field(reply.body, "Name"))) == link.name.project)
            return reply.body;
    }
    if (link.url && !(link.sha256 && store_.has(*link.sha256))) {
        auto size = link.size;
        if (size == 0) {
            const auto head = client_.fetch(request(*link.url, {.method = "HEAD"}));
            size = head.ok() ? parse_number(head.header("content-length")).value_or(0) : 0;
        }
        try {
            const auto get = [&](http::Request wanted) { return client_.fetch(request(*link.url, std::move(wanted))); };
            RangedFile file({get}, size);
            if (size > 0) return with_context(link.file, [&] { return Zip(file).metadata(); });
        } catch (const RangedFile::Unsupported&) {
            client_.reporter().detail("the index serves no ranges, so " + link.file +
                                      " is downloaded for its metadata");
        }
    }
    std::string metadata;
    mending_cache([&] {
        const auto package = open(pin(link));
        package->use([&] { metadata = Zip(*package).metadata(); });
    });
    return metadata;
}

std::string Index::metadata(const Link& link) {
    if (!link.local.empty()) {
        File file(link.local);
        return with_context(link.file, [&] { return Zip(file).metadata(); });
    }
    const auto note = link.sha256 ? link.sha256->hex() : Digest::of(settings().url + link.file).hex();
    if (auto kept = store_.load("metadata", note)) return *kept;
    auto metadata = fetch_metadata(link);
    store_.save("metadata", note, metadata);
    return metadata;
}

}  // namespace cudalayer
