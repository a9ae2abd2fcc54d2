#pragma once

#include <list>

#include "builder/pipeline/blobs.hpp"
#include "builder/source/source.hpp"
#include "builder/spec/lock.hpp"

namespace cudalayer {

// One platform's image. Making its blobs fills in the records of `locked`.
class Stack : Immovable {
public:
    // With `repack` every layer is made again, and is then held against the lock.
    Stack(Services& services, const LockedImage& image, LockedPlatform& locked, bool repack);

    // The base's layers and then the components', and after add_config() the config layer and the config.
    std::list<Blob>& blobs() { return blobs_; }
    // Throws where two components own one path, as far as their paths are known.
    void check_paths() const;
    // Needs every blob's id.
    void add_config();
    Document manifest() const;
    const Platform& platform() const { return locked_.platform; }

private:
    void add_minimal_base(bool repack);
    void add_base_image(const Digest& digest);
    void add_component(std::size_t index, bool repack);
    BlobId make_minimal_base(Sink& out);
    BlobId make_component(std::size_t index, Blob& blob, Sink& out);

    Services& services_;
    const LockedImage& image_;
    LockedPlatform& locked_;
    std::unique_ptr<Source> source_;
    std::optional<SourceImage> base_;
    std::vector<std::optional<PackedLayer>> packed_;  // for each component
    std::list<Blob> blobs_;
};

}  // namespace cudalayer
