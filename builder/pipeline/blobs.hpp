#pragma once

#include "builder/publish/destination.hpp"
#include "builder/resolve/services.hpp"

namespace cudalayer {

// A blob of an image: what is known of it, and how to make its bytes if a destination turns out to need them.
struct Blob {
    std::string label;
    std::optional<BlobId> id;
    Producer produce;
    std::uint64_t weight = 0;         // about its size
    std::uint64_t download = 0;       // what making it would fetch; 1 where the size is not known
    bool id_is_binding = true;        // a zstd digest from a lock may be another libzstd's
    std::optional<Reference> origin;  // a repository that has it
    std::function<void()> locate;     // throws where its source is not to be had

    std::vector<Destination*> missing;
    std::string outcome;

    static Blob of(std::string label, std::string bytes);
};

// Makes each blob reach each destination, with as few bytes as can be.
class Delivery {
public:
    Delivery(Services& services, const Destinations& destinations) : services_(services), destinations_(destinations) {}

    // Finds out which destinations lack which blobs. It changes nothing.
    void survey(const std::vector<Blob*>& blobs);
    // Afterwards every blob has its id. With no destination, only those that lacked one are made.
    void deliver(const std::vector<Blob*>& blobs);

private:
    void borrow(Blob& blob);
    void send(Blob& blob);

    Services& services_;
    const Destinations& destinations_;
    bool checked_ = false;
};

}  // namespace cudalayer
