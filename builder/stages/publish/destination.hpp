#pragma once

#include "builder/services/registry/upload.hpp"
#include "builder/services/store/notes.hpp"
#include "layers/os/file.hpp"

namespace cudalayer {

// How a layer came to be at a destination.
enum class LayerOutcome {
    Reused,   // it was there already
    Mounted,  // a registry shared it from another repository
    Pushed,   // to a registry
    Written,  // to a layout or an archive
    Loaded,   // into an engine
};

// Where an image goes. Nothing is visible there before commit(). Any thread may call has(), borrow() and put().
class Destination : Immovable {
public:
    virtual ~Destination() = default;

    // Throws unless an image could be put here. It is called before the first large download.
    virtual void check() {}
    // False for a platform whose blobs it has no use for.
    virtual bool takes(const Platform& /*platform*/) const { return true; }
    virtual bool has(const BlobId& id) = 0;
    // Gets a blob with no transfer, where that can be done. `origin` is a repository that has it.
    virtual bool borrow(const BlobId& /*id*/, const std::optional<Reference>& /*origin*/) { return false; }
    virtual BlobId put(const std::optional<BlobId>& id, const Producer& produce) = 0;
    // Does all that is slow or likely to fail, once every blob is there. `deliver_again` is for one that lost a blob.
    virtual void stage(const Manifests& image, const std::function<void()>& deliver_again) = 0;
    virtual void commit() = 0;
    // Attaches a document to the committed image. Only a registry has a place for it.
    virtual void attach(const Document& /*artifact*/) {}

    // What put() does, for the closing table.
    virtual LayerOutcome outcome_of_put() const = 0;
};

using Destinations = std::vector<std::unique_ptr<Destination>>;
using Names = std::vector<Reference>;

// The names must share one repository.
std::unique_ptr<Destination> registry_destination(const Names& names, Notes& notes, http::Client& client);
// Keeps the layout's other images, and refuses a folder that holds anything else.
std::unique_ptr<Destination> layout_destination(const fs::path& folder, const Names& names);
// Replaces a file only if that is an archive of ours.
std::unique_ptr<Destination> archive_destination(const fs::path& file, const Names& names);
// `engine` is a program such as docker; where it is empty, the first of docker and podman that answers.
// An engine holds one platform to a name, so it gets only `platform`.
std::unique_ptr<Destination> engine_destination(const std::string& engine, const Names& names, const Platform& platform,
                                                const fs::path& scratch);

// An image's entry in a layout's index.json.
Descriptor named_entry(const Document& root, const Reference& name);

}  // namespace cudalayer
