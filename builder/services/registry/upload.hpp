#pragma once

#include <atomic>

#include "builder/services/registry/repository.hpp"

namespace cudalayer {

// Writes a blob's bytes and says what they were. It may be called again, so that a failed upload can restart.
using Producer = std::function<BlobId(Sink&)>;

// Puts blobs into a repository, in the first way that the registry takes. Any thread may use it.
class Uploader : Immovable {
public:
    explicit Uploader(Repository& repository) : repository_(repository) {}

    // Throws unless the registry lets us push.
    void check();
    // Asks the registry to share a blob of another of its repositories. Any refusal is just `false`.
    bool mount(const Digest& digest, const std::string& from);
    BlobId upload(std::optional<BlobId> id, const Producer& produce);

private:
    enum class Way { Stream, WholeBody, Chunks };
    struct Session {
        http::Url location;
        std::uint64_t min_chunk = 0;
    };
    // A reply that ends one try.
    struct Refused : std::exception {
        explicit Refused(http::Response reply) : response(std::move(reply)) {}
        http::Response response;
    };

    Session begin();
    static void advance(Session& session, const http::Response& response);
    void abandon(const Session& session);
    void close(const Session& session, const BlobId& id);
    void confirm_stored(const http::Response& response, const BlobId& id);
    BlobId attempt(Way way, std::uint64_t limit, std::optional<BlobId>& id, const Producer& produce);
    BlobId send_chunks(Session& session, std::uint64_t limit, const Producer& produce);
    void send_chunk(Session& session, std::uint64_t offset, std::string_view chunk);
    bool change_way(Way failed, std::uint64_t limit, long status);

    Repository& repository_;
    // What one upload learns about the registry serves the others.
    std::atomic<Way> way_ = Way::Stream;
    std::atomic<bool> takes_chunks_ = true;
    std::atomic<std::uint64_t> chunk_limit_ = std::uint64_t{8} << 20;
};

}  // namespace cudalayer
