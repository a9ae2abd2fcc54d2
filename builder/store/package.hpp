#pragma once

#include "builder/http/client.hpp"
#include "layers/base/pin.hpp"
#include "layers/base/task.hpp"
#include "layers/os/file.hpp"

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

// A pinned file that can be read while another thread downloads or hashes it. A read waits for its bytes.
// What was read may be trusted only after confirm().
class Package final : public Readable {
public:
    // Hashes bytes that are already here.
    Package(Pin pin, std::shared_ptr<Readable> bytes);
    // Hashes the file at `cached`, or else downloads it there, holding `lock` against others who would.
    Package(Pin pin, const fs::path& cached, const fs::path& lock, std::function<Remote()> locate,
            http::Client& client);

    std::uint64_t size() override;
    void read_into(std::uint64_t offset, std::span<char> out) override;
    // Waits for the whole file, and throws unless it matches its pin.
    void confirm();

    // Runs `work`, which reads this package and writes to the sink that it is given, and then confirms.
    // Where `work` fails because the file is not the pinned one, that is the error. Errors name the package,
    // except those of `out`.
    void use(Sink& out, const std::function<void(Sink&)>& work);
    void use(const std::function<void()>& work);

private:
    void start(std::function<void()> work);
    void publish(const std::function<void()>& change);
    void check(const BlobId& found) const;
    void hash_whole(const std::shared_ptr<Readable>& bytes);
    void hash_cached(const fs::path& path);
    void download(const std::shared_ptr<File>& file, http::Client& client);
    void fetch_tail(std::uint64_t offset, std::uint64_t size);
    template <class Ready>
    void wait(std::unique_lock<std::mutex>& lock, Ready ready);

    Pin pin_;
    std::optional<Remote> remote_;
    // The reader's own: the end of the file, fetched ahead of the download because a zip's directory lies there.
    std::string tail_;
    bool ranges_ = true;

    std::mutex mutex_;
    std::condition_variable changed_;
    std::shared_ptr<Readable> bytes_;
    std::optional<std::uint64_t> size_;
    std::uint64_t available_ = 0;
    bool done_ = false;
    std::exception_ptr error_;
    std::optional<Task> task_;
};

}  // namespace cudalayer
