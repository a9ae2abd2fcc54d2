#pragma once

#include "builder/model/spec/image_name.hpp"
#include "builder/services/store/store.hpp"
#include "layers/config/image_config.hpp"
#include "layers/oci/reference.hpp"
#include "layers/rootfs/filesystem.hpp"

namespace cudalayer {

// One platform's image.
struct SourceImage {
    Digest digest;  // of its manifest
    Manifest manifest;
    std::string config;
    ConfigSummary summary;
};

// An image in a registry, a layout or an archive. Whatever it hands out has been checked against its digest.
class Source : Immovable {
public:
    virtual ~Source() = default;

    // What the name points at: a manifest or an index.
    virtual Document root() = 0;
    virtual std::unique_ptr<Package> blob(const BlobId& id) = 0;
    // As a node would get it: a registry's is downloaded, whatever the cache holds.
    virtual std::unique_ptr<Package> fresh_blob(const BlobId& id) { return blob(id); }
    // True where blob() needs no server.
    virtual bool is_here(const BlobId& /*id*/) const { return true; }
    // The repository that a registry could mount its blobs from.
    virtual std::optional<Reference> repository() const { return std::nullopt; }

    // Every platform's image, without attestations.
    std::vector<SourceImage> images();
    // The image for the highest level of the CPU that `platform` allows. Where it names none, for the lowest on offer.
    SourceImage image(const Platform& platform);
    SourceImage image(const Digest& manifest);

protected:
    virtual Document manifest(const Digest& digest) = 0;

private:
    SourceImage read(const Document& document);
};

class ImageOpener {
public:
    virtual ~ImageOpener() = default;
    virtual Source& open(const ImageName& name) = 0;
};

// Opens each image once.
class Sources final : public ImageOpener {
public:
    Sources(Store& store, http::Client& client) : store_(store), client_(client) {}
    Source& open(const ImageName& name) override;
    // Images of Docker Hub that are opened from now on are read from there. Empty for none.
    void use_mirror(const Sourced& url);

private:
    Store& store_;
    http::Client& client_;
    std::string mirror_;  // a host, and perhaps a path
    std::map<std::string, std::unique_ptr<Source>> opened_;
};

// How to lay an image's layers on one another.
struct LayerWalk {
    std::string job;          // for the progress bar
    bool fresh = false;       // by Source::fresh_blob
    std::size_t at_once = 1;  // layers apply in order, so only their downloads overlap
    std::function<void(Filesystem&, std::size_t index, Package& blob)> apply;
};
// Starts again where a layer was a damaged copy.
Filesystem apply_layers(Source& source, const SourceImage& image, const LayerWalk& walk, Reporter& reporter);

std::unique_ptr<Source> open_registry_source(const Reference& reference, Store& store, http::Client& client);
std::unique_ptr<Source> open_local_source(const ImageName& name, Store& store);

}  // namespace cudalayer
