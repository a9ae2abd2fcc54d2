#include "builder/publish/destination.hpp"
#include "builder/registry/referrers.hpp"

namespace cudalayer {
namespace {

class RegistryDestination final : public Destination {
public:
    RegistryDestination(const Names& names, Store& store, http::Client& client)
        : names_(names),
          store_(store),
          repository_(names.at(0), Repository::Access::Push, client),
          uploader_(repository_) {}

    void check() override { uploader_.check(); }

    bool has(const BlobId& id) override {
        if (!repository_.has_blob(id.digest)) return false;
        note_place(id);
        return true;
    }

    bool borrow(const BlobId& id, const std::optional<Reference>& origin) override {
        auto others = places(id);
        if (origin && !contains(others, origin->name())) others.insert(others.begin(), origin->name());
        const auto mounts = [&](const std::string& place) {
            const auto [registry, repository] = split_once(place, "/");
            return registry == names_[0].registry && repository != names_[0].repository &&
                   uploader_.mount(id.digest, repository);
        };
        if (std::none_of(others.begin(), others.end(), mounts)) return false;
        note_place(id);
        return true;
    }

    BlobId put(const std::optional<BlobId>& id, const Producer& produce) override {
        auto made = uploader_.upload(id, produce);
        note_place(made);
        return made;
    }

    // A tag that already matches is left alone, since it may be immutable.
    void stage(const Image& image) override {
        root_ = image.root;
        for (const auto& name : names_) {
            if (repository_.manifest_digest(name.tag) != root_.digest()) stale_tags_.push_back(name.tag);
        }
        if (stale_tags_.size() < names_.size()) return;
        for (const auto& child : image.children) repository_.put_manifest(child.digest().str(), child);
        repository_.put_manifest(root_.digest().str(), root_);
    }

    void commit() override {
        for (const auto& tag : stale_tags_) repository_.put_manifest(tag, root_);
    }

    void attach(const Document& artifact) override { attach_referrer(repository_, root_.descriptor(), artifact); }
    std::string verb() const override { return "pushed"; }

private:
    // The repositories where this machine last saw a blob, newest first.
    Strings places(const BlobId& id) const { return split(store_.load("places", id.digest.hex()).value_or(""), "\n"); }

    void note_place(const BlobId& id) {
        auto known = places(id);
        if (contains(known, names_[0].name())) return;
        known.insert(known.begin(), names_[0].name());
        known.resize(std::min<std::size_t>(known.size(), 5));
        store_.save("places", id.digest.hex(), join(known, "\n"));
    }

    Names names_;
    Store& store_;
    Repository repository_;
    Uploader uploader_;
    Document root_;
    Strings stale_tags_;
};

}  // namespace

std::unique_ptr<Destination> registry_destination(const Names& names, Store& store, http::Client& client) {
    return std::make_unique<RegistryDestination>(names, store, client);
}

}  // namespace cudalayer
