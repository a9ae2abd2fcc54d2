#include "builder/services/registry/upload.hpp"

namespace cudalayer {
namespace {

constexpr auto binary_body = "Content-Type: application/octet-stream";
constexpr std::uint64_t smallest_chunk = std::uint64_t{128} << 10;
constexpr std::uint64_t largest_chunk = std::uint64_t{1} << 30;

bool refuses_patch(long status) { return contains(std::array{400, 405, 411, 416, 501}, status); }

}  // namespace

Uploader::Session Uploader::begin() {
    const http::Request start{.method = "POST", .url = repository_.url("blobs/uploads/"), .headers = {binary_body}};
    const auto response = with_context("cannot push to " + repository_.reference().name(), [&] {
        return repository_.client().retrying([&] {
            try {
                return repository_.send(start);
            } catch (Error& error) {
                if (error.kind() == Error::Kind::Transient && error.advice().empty())
                    error.set_hint("check that the repository exists; ECR drops the connection for one that does not");
                throw;
            }
        });
    });
    if (!response.ok()) throw repository_.refusal("push to", response);
    if (response.header("location").empty()) throw http::wrong_reply(response, "a place to upload to");
    Session session{.min_chunk =
                        std::min(largest_chunk, parse_number(response.header("oci-chunk-min-length")).value_or(0))};
    advance(session, response);
    return session;
}

void Uploader::advance(Session& session, const http::Response& response) {
    if (!response.ok()) throw Refused(response);
    if (const auto location = response.header("location"); !location.empty())
        session.location = response.url.resolve(location);
}

void Uploader::abandon(const Session& session) {
    try {
        repository_.send({.method = "DELETE", .url = session.location});
    } catch (const Error&) {
        // Registries drop idle sessions by themselves, so a failure here costs nothing.
    }
}

void Uploader::check() { abandon(begin()); }

bool Uploader::mount(const Digest& digest, const std::string& from) {
    try {
        const auto url = repository_.url("blobs/uploads/").with_query("mount", digest.str()).with_query("from", from);
        const auto response =
            repository_.send({.method = "POST", .url = url, .headers = {binary_body}}, "repository:" + from + ":pull");
        if (response.status == 202 && !response.header("location").empty())
            abandon({response.url.resolve(response.header("location"))});
        return response.status == 201;
    } catch (const Error&) {
        return false;
    }
}

void Uploader::close(const Session& session, const BlobId& id) {
    const auto response = repository_.fetch(
        {.method = "PUT", .url = session.location.with_query("digest", id.digest.str()), .headers = {binary_body}});
    // A PUT that went through although its reply was lost leaves no session for the repeat.
    if (response.ok()) return confirm_stored(response, id);
    if (!repository_.has_blob(id)) throw Refused(response);
}

void Uploader::confirm_stored(const http::Response& response, const BlobId& id) {
    const bool says_so = response.status == 201 && response.header("docker-content-digest") == id.digest.str();
    if (!says_so && !repository_.has_blob(id))
        throw http::wrong_reply(response, "a receipt for the blob").as(Error::Kind::Transient);
}

void Uploader::send_chunk(Session& session, std::uint64_t offset, std::string_view chunk) {
    const auto end = offset + chunk.size();
    bool lost = false;
    const auto reply = repository_.client().retrying([&] {
        if (std::exchange(lost, true)) {
            // The registry says how much of the failed request it kept, as "0-LAST". "0-0" also means nothing.
            auto status = repository_.send({.url = session.location});
            if (!status.ok()) return status;
            advance(session, status);
            const auto last = parse_number(split_once(status.header("range"), "-").second).value_or(0);
            const auto kept = last == 0 ? 0 : last + 1;
            if (kept == end) return status;
            if (kept < offset || kept > end) throw Refused({.status = 404, .url = status.url});
            chunk.remove_prefix(kept - offset);
            offset = kept;
        }
        return repository_.send({.method = "PATCH",
                                 .url = session.location,
                                 .headers = {binary_body, fmt::format("Content-Range: {}-{}", offset, end - 1)},
                                 .body = chunk});
    });
    // After a 2xx our own offset holds: ECR reports a stale Range.
    advance(session, reply);
}

BlobId Uploader::send_chunks(Session& session, std::uint64_t limit, const Producer& produce) {
    std::uint64_t offset = 0;
    CallSink sender([&](std::string_view chunk) {
        send_chunk(session, offset, chunk);
        offset += chunk.size();
    });
    ChunkedSink chunks(sender, std::max(session.min_chunk, limit));
    auto id = produce(chunks);
    chunks.flush();
    return id;
}

BlobId Uploader::attempt(Way way, std::uint64_t limit, std::optional<BlobId>& id, const Producer& produce) {
    if (way == Way::WholeBody && !id) {
        NullSink nowhere;
        id = produce(nowhere);
    }
    const bool was_known = id.has_value();
    auto session = begin();
    BlobId made;
    if (way == Way::Chunks) {
        made = send_chunks(session, limit, produce);
    } else {
        const bool whole = way == Way::WholeBody;
        const auto reply =
            repository_.send({.method = whole ? "PUT" : "PATCH",
                              .url = whole ? session.location.with_query("digest", id->digest.str()) : session.location,
                              .headers = {binary_body},
                              .produce = [&](Sink& body) { made = produce(body); },
                              .length = id ? std::optional(id->size) : std::nullopt});
        advance(session, reply);
        if (whole) {
            confirm_stored(reply, made);
            return made;
        }
    }
    id = made;
    if (!was_known && repository_.has_blob(made)) {
        abandon(session);
    } else {
        close(session, made);
    }
    return made;
}

// `status` is 0 where connections keep being cut, as zot does after 60 s and a proxy may do instead of saying 413.
bool Uploader::change_way(Way failed, std::uint64_t limit, long status) {
    // GHCR says 416 for a chunk over 4 MiB. Only for the smallest chunk does it mean that the registry takes none.
    if (failed == Way::Chunks && (status == 413 || status == 416) && limit > smallest_chunk) {
        // Another upload may have met the same refusal, and lowered it already.
        chunk_limit_.compare_exchange_strong(limit, std::max(smallest_chunk, limit / 4));
        return true;
    }
    if (failed != Way::WholeBody && refuses_patch(status)) {
        if (failed == Way::Chunks) takes_chunks_ = false;
        // On a slow line, another upload may have found by now that a whole body does not get through either.
        way_.compare_exchange_strong(failed, Way::WholeBody);
        return true;
    }
    const bool too_much = status == 413 || status == 0 || (failed == Way::WholeBody && refuses_patch(status));
    if (too_much && failed != Way::Chunks && takes_chunks_) {
        way_ = Way::Chunks;
        return true;
    }
    return false;
}

BlobId Uploader::upload(std::optional<BlobId> id, const Producer& produce) {
    int cuts = 0;
    for (http::Backoff backoff(repository_.client());;) {
        const Way way = way_;
        const std::uint64_t limit = chunk_limit_;
        try {
            return attempt(way, limit, id, produce);
        } catch (const Refused& refused) {
            const auto& response = refused.response;
            const bool damaged = error_codes(response).contains("DIGEST_INVALID");
            if ((!damaged && change_way(way, limit, response.status)) || backoff.again(response)) continue;
            // Bytes that changed on the way, or a session that the registry lost, call for a fresh start.
            const bool restart = damaged || response.status == 404;
            backoff.after(
                repository_.refusal("upload to", response).as(restart ? Error::Kind::Transient : Error::Kind::Failure));
        } catch (const Error& error) {
            if (error.kind() == Error::Kind::Transient && ++cuts >= 2) change_way(way, limit, 0);
            backoff.after(error);
        }
    }
}

}  // namespace cudalayer
