#pragma once

#include "builder/spec/request.hpp"
#include "builder/store/store.hpp"
#include "layers/oci/reference.hpp"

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
    static std::unique_ptr<Source> open(const ImageName& name, Store& store, http::Client& client);
    virtual ~Source() = default;

    // What the name points at: a manifest or an index.
    virtual Document root() = 0;
    virtual std::unique_ptr<Package> blob(const BlobId& id) = 0;
    // As a node would get it: a registry's is downloaded, whatever the cache holds.
    virtual std::unique_ptr<Package> fresh_blob(const BlobId& id) { return blob(id); }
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

std::unique_ptr<Source> open_registry_source(const Reference& reference, Store& store, http::Client& client);
std::unique_ptr<Source> open_local_source(const ImageName& name, Store& store);

}  // namespace cudalayer
