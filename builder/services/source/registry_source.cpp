#include "builder/services/registry/repository.hpp"
#include "builder/services/source/source.hpp"

namespace cudalayer {
namespace {

// Manifests are kept in the cache: by digest for any later build, and by tag for --offline alone.
class RegistrySource final : public Source {
public:
    RegistrySource(const Reference& reference, Store& store, http::Client& client)
        : reference_(reference), repository_(reference, Repository::Access::Pull, client), store_(store) {}

    Document root() override {
        if (reference_.digest) return manifest(*reference_.digest);
        if (root_) return *root_;
        const auto note = Digest::of(reference_.str()).hex();
        if (const auto kept = store_.load(Note::Tags, note); kept && repository_.client().options().offline)
            return manifest(Digest::parse(*kept));
        root_ = fetch(reference_.tag);
        store_.save(Note::Tags, note, root_->digest().str());
        return *root_;
    }

    std::unique_ptr<Package> blob(const BlobId& id) override { return store_.open(pin_of(id), locator(id)); }

    std::unique_ptr<Package> fresh_blob(const BlobId& id) override {
        return repository_.client().options().offline ? blob(id) : store_.download(pin_of(id), locator(id));
    }

    bool is_here(const BlobId& id) const override { return store_.has(id.digest); }
    std::optional<Reference> repository() const override { return repository_.reference(); }

private:
    static Pin pin_of(const BlobId& id) { return {"blob " + id.digest.brief(), id.digest, id.size}; }

    std::function<Remote()> locator(const BlobId& id) {
        return [this, id] { return repository_.blob(id.digest); };
    }

    Document manifest(const Digest& digest) override {
        const auto kept = store_.load(Note::Manifests, digest.hex());
        return kept ? Document{split_once(*kept, "\n").first, split_once(*kept, "\n").second} : fetch(digest.str());
    }

    Document fetch(const std::string& version) {
        const auto document = repository_.manifest(version);
        if (!document) throw Error("{} has no image {}", reference_.name(), version).hint("check the name and the tag");
        store_.save(Note::Manifests, document->digest().hex(), document->media_type + "\n" + document->bytes);
        return *document;
    }

    Reference reference_;
    Repository repository_;
    Store& store_;
    std::optional<Document> root_;
};

}  // namespace

std::unique_ptr<Source> open_registry_source(const Reference& reference, Store& store, http::Client& client) {
    return std::make_unique<RegistrySource>(reference, store, client);
}

}  // namespace cudalayer
