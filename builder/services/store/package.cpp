#include "builder/services/store/package.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t max_package_size = 64'000'000'000;
// Nearer than this, waiting for the download is quicker than another request.
constexpr std::uint64_t worth_a_request = 2'000'000;

// `why` is for a reply that is no web page.
Error mismatch(const http::Response& response, const std::string& why) {
    return (response.is_web_page() ? http::wrong_reply(response, "the file") : Error("{}", why))
        .as(Error::Kind::Damaged);
}

// The first byte and the file's size, from "bytes FIRST-LAST/SIZE" or else from Content-Length.
std::pair<std::uint64_t, std::optional<std::uint64_t>> extent_of(const http::Response& response) {
    if (response.status != 206) return {0, parse_number(response.header("content-length"))};
    const auto words = split(response.header("content-range"), " -/");
    if (words.size() != 4 || !parse_number(words[1]))
        throw Error("{} sent a malformed Content-Range", response.url.safe());
    return {parse_number(words[1]).value_or(0), parse_number(words[3])};
}

}  // namespace

void check_package_size(std::uint64_t size) {
    if (size > max_package_size) throw Error("it is over the limit of {}", human_size(max_package_size));
}

std::optional<std::string> Remote::range(std::uint64_t offset, std::uint64_t length) const {
    std::string bytes;
    CallSink bounded([&](std::string_view more) {
        bytes += more;
        if (bytes.size() > length) throw Error("the server sent more than the range asked for");
    });
    get({.headers = {fmt::format("Range: bytes={}-{}", offset, offset + length - 1)},
         .receive = [&](const http::Response& reply) {
             bytes.clear();  // `get` may try again
             return reply.status == 206 && extent_of(reply).first == offset ? &bounded : nullptr;
         }});
    return bytes.size() == length ? std::optional(std::move(bytes)) : std::nullopt;
}

Package::Package(Pin pin, std::shared_ptr<Readable> bytes) : pin_(std::move(pin)) {
    start([this, bytes = std::move(bytes)] { hash_whole(bytes); });
}

Package::Package(Pin pin, std::unique_ptr<CacheSlot> slot, std::function<Remote()> locate, const http::Client& client)
    : pin_(std::move(pin)) {
    // The slot goes when the work ends, so that others stop waiting for it.
    start([this, &client, locate = std::move(locate), held = std::shared_ptr(std::move(slot))]() mutable {
        const auto own = std::move(held);
        fill(*own, locate, client);
    });
}

void Package::fill(CacheSlot& slot, const std::function<Remote()>& locate, const http::Client& client) {
    const auto copy = slot.find();
    try {
        if (copy) return hash_whole(copy);
        remote_ = locate();
        download(slot.start_draft(), client);
        may_read_again_ = slot.keep_draft(found_);
    } catch (Error& error) {
        if (error.kind() != Error::Kind::Damaged) throw;
        if (copy) error.add_context("its copy in the cache was damaged");
        if (!(copy ? slot.drop_copy() : slot.forgive_download())) throw;
        client.reporter().notice(fmt::format("{}: {}; fetching it once more", pin_.name(), error.what()));
        throw std::move(error).as(Error::Kind::Stale);
    }
}

void Package::start(std::function<void()> work) {
    task_.emplace([this, work = std::move(work)] {
        try {
            work();
        } catch (...) {
            publish([&] { error_ = std::current_exception(); });
        }
        publish([&] { done_ = true; });
    });
}

void Package::publish(const std::function<void()>& change) {
    const std::lock_guard lock(mutex_);
    change();
    changed_.notify_all();
}

template <class Ready>
void Package::wait(std::unique_lock<std::mutex>& lock, Ready ready) {
    wait_until(changed_, lock, [&] { return done_ || ready(); });
    if (error_) rethrow_copy(error_);
}

void Package::check(const BlobId& found) {
    found_ = found.digest;
    if (found.digest != pin_.sha256 && pin_.sha256 != Digest()) {
        throw Error("its hash is wrong: {} is pinned, but the file has {}", pin_.sha256.str(), found.digest.str())
            .hint("the file was damaged or replaced at its source or on the way; nothing made from it was kept")
            .as(Error::Kind::Damaged);
    }
}

void Package::hash_whole(const std::shared_ptr<Readable>& bytes) {
    const auto size = bytes->size();
    check_package_size(size);
    publish([&] {
        bytes_ = bytes;
        size_ = available_ = size;
    });
    HashSink hash;
    bytes->copy(0, size, hash);
    check(hash.finish());
}

void Package::download(const CacheSlot::Draft& draft, const http::Client& client) {
    HashSink hash(draft.sink.get());
    // libcurl hands over 16 kB at a time. Each write to the file, and each waking of the reader, costs as much as
    // copying many times that.
    CallSink stored([&](std::string_view bytes) {
        hash.write(bytes);
        publish([&] { available_ = hash.size(); });
    });
    ChunkedSink received(stored, chunk_size);
    http::Response latest;  // with the start of its body
    std::optional<std::uint64_t> total;
    std::uint64_t repeated = 0;  // a server without ranges starts again from the top
    CallSink body([&](std::string_view bytes) {
        if (latest.body.empty()) latest.body = bytes.substr(0, 1000);
        const auto skipped = std::min<std::uint64_t>(repeated, bytes.size());
        repeated -= skipped;
        received.write(bytes.substr(skipped));
        check_package_size(received.size());
        if (total && received.size() > total) throw mismatch(latest, "the server sends more bytes than the file has");
    });
    const auto receive = [&](const http::Response& response) {
        const auto [first, size] = extent_of(response);
        latest = response;
        if (!total) total = pin_.size > 0 ? pin_.size : size;
        check_package_size(std::max(total, size).value_or(0));
        if (size && size != total) {
            throw mismatch(response, fmt::format("its hash cannot match: {} bytes are pinned, but {} has {}", *total,
                                                 response.url.safe(), *size));
        }
        if (first > received.size()) throw Error("{} resumed at the wrong byte", response.url.safe());
        repeated = received.size() - first;
        publish([&] {
            bytes_ = draft.bytes;
            size_ = total;
        });
        return &body;
    };
    for (http::Backoff backoff(client); received.size() != total;) {
        const auto before = received.size();
        try {
            const auto response =
                remote_->get({.headers = before > 0 ? Strings{fmt::format("Range: bytes={}-", before)} : Strings(),
                              .receive = receive});
            if (backoff.again(response)) continue;
            if (!response.ok()) throw remote_->explain(response);
            if (!total) total = received.size();
            if (received.size() != total && latest.is_web_page()) throw mismatch(latest, "");
            if (received.size() != total)
                throw Error("{} closed the connection", response.url.safe()).as(Error::Kind::Transient);
        } catch (Error& error) {
            if (error.kind() == Error::Kind::Transient && received.size() > 0)
                error.add_context("the download was cut off after " + human_size(received.size()));
            if (received.size() >= before + chunk_size) backoff.reset();
            backoff.after(error);
        }
    }
    received.flush();
    const auto found = hash.finish();
    if (found.digest != pin_.sha256 && latest.is_web_page()) throw mismatch(latest, "");
    check(found);
    publish([&] { size_ = total; });
}

std::uint64_t Package::size() {
    std::unique_lock lock(mutex_);
    wait(lock, [&] { return size_.has_value(); });
    return size_.value_or(0);
}

void Package::fetch_tail(std::uint64_t offset, std::uint64_t size) {
    offset = std::min(offset, size - std::min<std::uint64_t>(size, chunk_size));
    std::optional<std::string> more;
    try {
        more = remote_->range(offset, size - tail_.size() - offset);
    } catch (const Error&) {
        // The download brings these bytes anyway.
    }
    ranges_ = more.has_value();
    tail_.insert(0, more.value_or(""));
}

void Package::read_into(std::uint64_t offset, std::span<char> out) {
    const auto total = size();
    if (offset > total || out.size() > total - offset) throw Error("the file ends too early");
    const auto end = offset + out.size();
    std::unique_lock lock(mutex_);
    if (const auto tail_start = total - tail_.size();
        ranges_ && offset > available_ + worth_a_request && offset < tail_start && end >= tail_start) {
        lock.unlock();
        fetch_tail(offset, total);
        lock.lock();
    }
    if (const auto tail_start = total - tail_.size(); offset >= tail_start) {
        tail_.copy(out.data(), out.size(), offset - tail_start);
        return;
    }
    wait(lock, [&] { return available_ >= end; });
    const auto bytes = bytes_;
    lock.unlock();
    bytes->read_into(offset, out);
}

Pin Package::confirm() {
    std::unique_lock lock(mutex_);
    wait(lock, [] { return false; });
    if (!tail_.empty() && bytes_->read(available_ - tail_.size(), tail_.size()) != tail_) {
        throw Error("the server's ranged reply differed from the file")
            .as(may_read_again_ ? Error::Kind::Stale : Error::Kind::Damaged);
    }
    return {pin_.file, found_, available_};
}

void Package::use(const std::function<void()>& work) {
    with_context(pin_.name(), [&] {
        try {
            work();
        } catch (const Error&) {
            confirm();
            throw;
        }
        confirm();
    });
}

}  // namespace cudalayer
