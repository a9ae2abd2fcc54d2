#pragma once

#include "builder/services/http/client.hpp"
#include "layers/util/pin.hpp"
#include "layers/util/readable.hpp"
#include "layers/util/task.hpp"

namespace cudalayer {

// A file on a server.
struct Remote {
    // One try at GETting it. The caller's request brings only headers and a receiver.
    std::function<http::Response(http::Request)> get;
    // The error for a final reply that is not the file.
    std::function<Error(const http::Response&)> explain;

    // Nothing where the server serves no ranges.
    std::optional<std::string> range(std::uint64_t offset, std::uint64_t length) const;
};

// One file's place in a cache. It is used by one thread.
class CacheSlot : Immovable {
public:
    struct Draft {
        std::shared_ptr<Sink> sink;
        std::shared_ptr<Readable> bytes;  // what the sink was given so far
    };
    virtual ~CacheSlot() = default;

    // The copy that is kept, once any other download of it has ended. After a null, others wait until this is dropped.
    virtual std::shared_ptr<Readable> find() = 0;
    virtual Draft start_draft() = 0;
    // False where the cache cannot be written to, so that the next reader downloads the file again.
    virtual bool keep_draft(const Digest& digest) = 0;
    // These say whether the file may be fetched once more, after the kept copy or a download turned out wrong.
    virtual bool drop_copy() = 0;
    virtual bool forgive_download() = 0;
};

// Throws where a file of this size is not worth reading.
void check_package_size(std::uint64_t size);

// A pinned file that can be read while another thread downloads or hashes it. A read waits for its bytes.
// What was read may be trusted only after confirm().
class Package final : public Readable {
public:
    // Hashes bytes that are already here.
    Package(Pin pin, std::shared_ptr<Readable> bytes);
    // Hashes the slot's copy, or else downloads one into it. A pin with no hash takes whatever the server has.
    Package(Pin pin, std::unique_ptr<CacheSlot> slot, std::function<Remote()> locate, const http::Client& client);

    std::uint64_t size() override;
    void read_into(std::uint64_t offset, std::span<char> out) override;
    // Waits for the whole file, and throws unless it matches its pin. Returns its name, hash and size.
    Pin confirm();

    // Runs `work`, which reads this package, and then confirms. Where `work` fails because the file is not the pinned
    // one, that is the error. Errors name the package.
    void use(const std::function<void()>& work);

private:
    void start(std::function<void()> work);
    void publish(const std::function<void()>& change);
    void check(const BlobId& found);
    void hash_whole(const std::shared_ptr<Readable>& bytes);
    void fill(CacheSlot& slot, const std::function<Remote()>& locate, const http::Client& client);
    void download(const CacheSlot::Draft& draft, const http::Client& client);
    void fetch_tail(std::uint64_t offset, std::uint64_t size);
    template <class Ready>
    void wait(std::unique_lock<std::mutex>& lock, Ready ready);

    Pin pin_;
    std::optional<Remote> remote_;
    // The reader's own: the end of the file, fetched ahead of the download because a zip's directory lies there.
    std::string tail_;
    bool ranges_ = true;
    bool may_read_again_ = false;  // without another download

    std::mutex mutex_;
    std::condition_variable changed_;
    std::shared_ptr<Readable> bytes_;
    std::optional<std::uint64_t> size_;
    std::uint64_t available_ = 0;
    Digest found_;  // once all is read
    bool done_ = false;
    std::exception_ptr error_;
    std::optional<Task> task_;
};

}  // namespace cudalayer
