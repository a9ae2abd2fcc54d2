#pragma once

#include "builder/model/lock/plan.hpp"
#include "layers/oci/reference.hpp"

namespace cudalayer {

// What making a layer would fetch.
struct Download {
    bool is_needed = false;
    std::uint64_t bytes = 0;  // of the files whose sizes are known

    void add(std::uint64_t size) { *this = {true, bytes + size}; }
};

// What writing a layer showed.
struct Written {
    LayerRecord record;
    std::map<Digest, WheelFacts> wheels;
};

// A blob of an image: what is known of it, and how to make its bytes if someone needs them. A layer never changes, and
// any thread may use it.
class Layer : Immovable {
public:
    struct Info {
        Platform platform;
        std::string label;
        std::string reason;
        std::string group;  // layers of one group may be shown as one
        std::string media_type;
        std::string history;  // empty for a layer of another image, which has its own
        StringMap annotations;
        std::optional<Digest> key;  // of its plan, where it has one
        std::optional<LayerRecord> record;
        bool only_diff_id_binds = false;  // zstd's bytes may change with libzstd
        std::optional<Reference> origin;  // a repository that has it
    };

    explicit Layer(Info info) : info_(std::move(info)) {}
    virtual ~Layer() = default;
    const Info& info() const { return info_; }

    // Exact where there is a record, else an estimate, or 0 where not even that is known.
    virtual std::uint64_t size() const { return info_.record ? info_.record->blob.size : 0; }
    virtual Download download() const { return {}; }
    // Throws where something that it is made from is not to be had.
    virtual void locate() const {}
    // May be called again, so that a failed upload can restart. Throws where the bytes differ from what is on record.
    virtual Written write(Sink& out) const = 0;

private:
    Info info_;
};

using Layers = std::vector<std::shared_ptr<const Layer>>;

// Makes the layers that have no record, and perhaps others, wherever their bytes then go.
class LayerMaker {
public:
    virtual ~LayerMaker() = default;
    // For each layer, what writing it showed, or nothing where it was not written.
    virtual std::vector<std::optional<Written>> make(const Layers& layers) = 0;
};

}  // namespace cudalayer
