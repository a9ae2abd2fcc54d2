#include "builder/services/index/index.hpp"

#include "layers/compress/zip.hpp"
#include "layers/python/requirement.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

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

http::Request Index::request(const http::Url& url, http::Request wanted) {
    own_scope();
    return index_request(url, authorities_, std::move(wanted));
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
    return {[this, link](http::Request wanted) { return send(link, std::move(wanted)); },
            [this, source = link.listed_by.source](const http::Response& reply) {
                return index_refusal(reply, source, logins_);
            }};
}

Link Index::link(const Pin& pin) {
    if (const auto path = local_path(pin)) return {.file = pin.file, .local = *path};
    if (store_.has(pin.sha256)) return {.file = pin.file, .name = WheelName::parse(pin.file), .sha256 = pin.sha256};
    return remote_link(pin);
}

// 0 where the server does not tell.
std::uint64_t Index::remote_size(const Link& link) {
    if (link.size != 0 || !link.page) return link.size;
    const auto head = client_.retrying([&] { return send(link, {.method = "HEAD"}); });
    return head.ok() ? parse_number(head.header("content-length")).value_or(0) : 0;
}

std::optional<Pin> Index::remembered(const Digest& key, const std::function<std::optional<Pin>()>& choose) {
    const auto note = key.hex() + ".choice";
    if (const auto kept = store_.load(Note::Metadata, note)) return Json::parse(*kept).get<Pin>();
    auto pin = choose();
    if (pin) store_.save(Note::Metadata, note, Json(*pin).dump());
    return pin;
}

std::uint64_t Index::size_of(const Pin& pin) {
    const auto note = pin.sha256.hex() + ".size";
    auto size = parse_number(store_.load(Note::Metadata, note).value_or("")).value_or(0);
    if (size != 0) return size;
    if (!is_here(pin)) size = remote_size(remote_link(pin));
    if (size == 0) read_package([&] { return open(pin); }, [&](Package& wheel) { size = wheel.size(); });
    store_.save(Note::Metadata, note, std::to_string(size));
    return size;
}

void Index::locate(const Pin& pin) {
    if (!is_here(pin)) remote(remote_link(pin));
}

std::unique_ptr<Package> Index::open(const Pin& pin) {
    if (const auto path = local_path(pin); path && !store_.has(pin.sha256))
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
    const auto size = remote_size(link);
    try {
        const auto get = [&](const http::Request& wanted) {
            return client_.retrying([&] { return send(link, wanted); });
        };
        RangedFile file({get}, size);
        return Zip(file).metadata();
    } catch (const Error& error) {
        client_.reporter().detail(fmt::format("{} is downloaded for its metadata: {}", link.file, error.what()));
        return std::nullopt;
    }
}

std::string Index::metadata_of(const Pin& pin) {
    const auto kept = store_.load(Note::Metadata, pin.sha256.hex() + ".txt");
    return kept ? *kept : metadata(link(pin));
}

// The PEP 658 file, else ranges, else the whole wheel.
std::string Index::metadata(const Link& link) {
    if (!link.local.empty()) {
        File file(link.local);
        return with_context(link.file, [&] { return Zip(file).metadata(); });
    }
    const auto note = (link.sha256 ? link.sha256->hex() : Digest::of(link.listed_by.value + link.file).hex()) + ".txt";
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
