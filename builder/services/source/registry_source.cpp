#include "builder/services/registry/repository.hpp"
#include "builder/services/source/source.hpp"

namespace cudalayer {
namespace {

// Manifests are kept in the cache by digest. So is the digest that each tag had last, which serves where the registry
// confirms it, and with --offline.
class RegistrySource final : public Source {
public:
    RegistrySource(const Reference& reference, Store& store, http::Client& client)
        : reference_(reference), repository_(reference, Repository::Access::Pull, client), store_(store) {}

    Document root() override {
        if (reference_.digest) return manifest(*reference_.digest);
        if (!root_) root_ = read_tag();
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

    Document read_tag() {
        const auto note = Digest::of(reference_.str()).hex();
        const auto digest = store_.load(Note::Tags, note);
        const auto last = digest ? cached(Digest::parse(*digest)) : std::nullopt;
        if (last && repository_.client().options().offline) return *last;
        try {
            // Docker Hub counts each GET of a manifest as a pull, and no HEAD.
            if (last && repository_.confirms_tag(reference_.tag, last->digest())) return *last;
            auto document = fetch(reference_.tag);
            store_.save(Note::Tags, note, document.digest().str());
            return document;
        } catch (Error& error) {
            if (last && repository_.is_rate_limited()) suggest_cached(*last, error);
            throw;
        }
    }

    // A digest needs only the manifests to be cached, since blobs do not count as pulls. --offline needs the blobs too.
    void suggest_cached(const Document& last, Error& error) const {
        const auto images = cached_images(last);
        if (images.empty()) return;
        const bool is_whole =
            std::any_of(images.begin(), images.end(), [&](const Manifest& image) { return has_blobs(image); });
        error.set_hint("{}. To use the image that the tag had last, {}pin it with a lock or by adding @{} to its name",
                       error.advice(), is_whole ? "pass --offline, or " : "", last.digest().str());
    }

    std::vector<Manifest> cached_images(const Document& root) const {
        const auto top = Manifest::parse(root);
        if (!top.is_index()) return {top};
        std::vector<Manifest> images;
        for (const auto& entry : top.manifests) {
            if (const auto image = cached(entry.blob.digest)) images.push_back(Manifest::parse(*image));
        }
        return images;
    }

    bool has_blobs(const Manifest& image) const {
        return is_here(image.config.blob) && std::all_of(image.layers.begin(), image.layers.end(),
                                                         [&](const Descriptor& layer) { return is_here(layer.blob); });
    }

    std::optional<Document> cached(const Digest& digest) const {
        const auto kept = store_.load(Note::Manifests, digest.hex());
        if (!kept) return std::nullopt;
        return Document{split_once(*kept, "\n").first, split_once(*kept, "\n").second};
    }

    Document manifest(const Digest& digest) override {
        const auto kept = cached(digest);
        return kept ? *kept : fetch(digest.str());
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
