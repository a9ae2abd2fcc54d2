#include "builder/services/registry/referrers.hpp"
#include "builder/stages/publish/destination.hpp"

namespace cudalayer {
namespace {

class RegistryDestination final : public Destination {
public:
    RegistryDestination(const Names& names, Notes& notes, http::Client& client)
        : names_(names),
          notes_(notes),
          repository_(names.at(0), Repository::Access::Push, client),
          uploader_(repository_) {}

    void check() override { uploader_.check(); }

    bool has(const BlobId& id) override {
        if (!repository_.has_blob(id)) return false;
        remember_repository_of(id);
        return true;
    }

    bool borrow(const BlobId& id, const std::optional<Reference>& origin) override {
        auto others = repositories_with(id);
        if (origin && !contains(others, origin->name())) others.insert(others.begin(), origin->name());
        const auto mounts = [&](const std::string& name) {
            const auto [registry, repository] = split_once(name, "/");
            return registry == names_[0].registry && repository != names_[0].repository &&
                   uploader_.mount(id.digest, repository);
        };
        if (std::none_of(others.begin(), others.end(), mounts)) return false;
        remember_repository_of(id);
        return true;
    }

    BlobId put(const std::optional<BlobId>& id, const Producer& produce) override {
        auto made = uploader_.upload(id, produce);
        remember_repository_of(made);
        return made;
    }

    // A tag that already matches is left alone, since it may be immutable.
    void stage(const Manifests& image, const std::function<void()>& deliver_again) override {
        deliver_again_ = deliver_again;
        root_ = image.root;
        for (const auto& name : names_) {
            const auto held = repository_.manifest_digest(name.tag);
            if (held != root_.digest()) stale_tags_.emplace_back(name.tag, held);
        }
        if (stale_tags_.size() < names_.size()) return;
        for (const auto& child : image.children) repository_.put_manifest(child.digest().str(), child, deliver_again);
        repository_.put_manifest(root_.digest().str(), root_, deliver_again);
    }

    void commit() override {
        for (const auto& [tag, earlier] : stale_tags_) {
            try {
                repository_.put_manifest(tag, root_, deliver_again_);
            } catch (Error& error) {
                undo_damage(tag, earlier, error);
                throw;
            }
        }
    }

    void attach(const Document& artifact) override { attach_referrer(repository_, root_.descriptor(), artifact); }
    LayerOutcome outcome_of_put() const override { return LayerOutcome::Pushed; }

private:
    // A failed push may have left the tag on a copy of our manifest that was changed on the way.
    void undo_damage(const std::string& tag, const std::optional<Digest>& earlier, Error& failure) {
        const auto damaged = repository_.last_damaged_manifest();
        if (!damaged) return;
        const auto warning = "the tag " + tag + " is left on a damaged manifest";
        if (!with_context(warning, [&] { return take_tag_off(*damaged, tag, earlier); })) failure.add_context(warning);
    }

    // False where the tag may still point at the damaged manifest.
    bool take_tag_off(const Digest& damaged, const std::string& tag, const std::optional<Digest>& earlier) try {
        if (repository_.manifest_digest(tag) != damaged) return true;
        if (const auto document = earlier ? repository_.manifest(earlier->str()) : std::nullopt) {
            repository_.put_manifest(tag, *document);
        } else {
            repository_.fetch({.method = "DELETE", .url = repository_.url("manifests/" + damaged.str())});
        }
        return repository_.manifest_digest(tag) == earlier;
    } catch (const Error&) {
        return false;
    }

    // The repositories where this machine last saw a blob, newest first.
    Strings repositories_with(const BlobId& id) const {
        return split(notes_.load(Note::BlobRepositories, id.digest.hex()).value_or(""), "\n");
    }

    void remember_repository_of(const BlobId& id) {
        auto known = repositories_with(id);
        if (contains(known, names_[0].name())) return;
        known.insert(known.begin(), names_[0].name());
        known.resize(std::min<std::size_t>(known.size(), 5));
        notes_.save(Note::BlobRepositories, id.digest.hex(), join(known, "\n"));
    }

    Names names_;
    Notes& notes_;
    Repository repository_;
    Uploader uploader_;
    Document root_;
    std::function<void()> deliver_again_;
    std::vector<std::pair<std::string, std::optional<Digest>>> stale_tags_;  // each with what it pointed at
};

}  // namespace

std::unique_ptr<Destination> registry_destination(const Names& names, Notes& notes, http::Client& client) {
    return std::make_unique<RegistryDestination>(names, notes, client);
}

}  // namespace cudalayer
