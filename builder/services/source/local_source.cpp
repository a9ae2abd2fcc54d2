#include "builder/services/source/source.hpp"
#include "layers/oci/layout.hpp"
#include "layers/os/staging.hpp"
#include "layers/rootfs/filesystem.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

// Opens a file of a layout by its path there; null where there is none.
using Opener = std::function<std::shared_ptr<Readable>(const std::string&)>;

Opener folder_opener(const fs::path& folder) {
    return [folder](const std::string& path) {
        return fs::exists(folder / path) ? std::make_shared<File>(folder / path) : nullptr;
    };
}

Opener archive_opener(const fs::path& path, Store& store) {
    auto file = std::make_shared<File>(path);
    if (ArchiveReader stream(*file, ArchiveReader::Kind::Stream); stream.is_compressed() && stream.next()) {
        auto plain = nameless_file(store.scratch());
        stream.copy(*plain);
        file = plain;
    }
    // `docker save` writes a repeated layer as a link.
    Filesystem members;
    members.apply(*file, [](const auto& /*entry*/, auto& /*reader*/) { return std::string(); });
    return [file, members = std::move(members)](const std::string& name) -> std::shared_ptr<Readable> {
        const auto* member = members.find(name);
        if (member == nullptr || member->kind != Node::Kind::File) return nullptr;
        return std::make_shared<Slice>(file, member->location.offset, member->location.size);
    };
}

class LocalSource final : public Source {
public:
    LocalSource(Opener open, std::string tag) : open_(std::move(open)), tag_(std::move(tag)) {
        if (open_(layout::index_file)) return;
        if (!open_(layout::docker_file)) throw Error("it is not an image: it has neither index.json nor manifest.json");
        read_json(layout::docker_file, text(layout::docker_file, max_manifest_size),
                  [&](const Json& json) { describe_saved_image(json); });
    }

    Document root() override {
        if (saved_) return *saved_;
        const auto index =
            Manifest::parse({std::string(oci_format.index), text(layout::index_file, max_manifest_size)});
        std::map<Digest, std::string> found;
        Strings tags;
        for (auto entry : index.manifests) {
            tags.push_back(entry.annotations[layout::tag_annotation]);
            const auto& name = entry.annotations[layout::name_annotation];
            if (tag_.empty() || tag_ == tags.back() ||
                contains(Strings{tag_, "docker.io/" + tag_, "docker.io/library/" + tag_}, name))
                found[entry.blob.digest] = entry.media_type;
        }
        if (found.size() == 1) return {found.begin()->second, manifest(found.begin()->first).bytes};
        if (tag_.empty())
            throw Error("it holds {} images", found.size())
                .hint("name one as oci:DIR:TAG; the tags are {}", join(tags))
                .usage();
        if (!found.empty()) {
            throw Error("its tag '{}' names {} images", tag_, found.size())
                .hint("an image of several platforms needs one index for them")
                .usage();
        }
        throw Error("it has no tag '{}'", tag_).hint("{}", suggest(tag_, tags)).usage();
    }

    std::unique_ptr<Package> blob(const BlobId& id) override {
        const auto path = paths_.contains(id.digest) ? paths_.at(id.digest) : layout::blob_path(id.digest);
        const auto bytes = need(path);
        if (bytes->size() != id.size)
            throw Error("{} has {} bytes, not the {} of its manifest", path, bytes->size(), id.size)
                .as(Error::Kind::Damaged);
        return std::make_unique<Package>(Pin{"blob " + id.digest.brief(), id.digest, id.size}, bytes);
    }

private:
    Document manifest(const Digest& digest) override {
        if (saved_ && saved_->digest() == digest) return *saved_;
        if (!open_(layout::blob_path(digest))) {
            throw Error("it lacks the manifest {}", digest.brief())
                .hint("an engine saves only the platforms that it has pulled; --platform chooses one");
        }
        Document document{std::string(oci_format.manifest), text(layout::blob_path(digest), max_manifest_size)};
        if (document.digest() != digest) throw Error("its manifest {} does not match its digest", digest.brief());
        return document;
    }

    std::shared_ptr<Readable> need(const std::string& path) const {
        if (auto bytes = open_(path)) return bytes;
        throw Error("it lacks {}", path);
    }

    std::string text(const std::string& path, std::uint64_t limit) const {
        const auto bytes = need(path);
        if (bytes->size() > limit) throw Error("its {} is over the limit of {}", path, human_size(limit));
        return bytes->read(0, bytes->size());
    }

    // Docker before 25 saves an image with no manifest, so one is made for it.
    void describe_saved_image(const Json& images) {
        if (images.size() != 1) throw Error("it holds {} images, not one", images.size());
        const auto describe = [&](const std::string& path, bool layer) {
            const auto bytes = need(path);
            HashSink hash;
            bytes->copy(0, bytes->size(), hash);
            const auto start = bytes->read(0, std::min<std::uint64_t>(bytes->size(), 4));
            const auto type = !layer                          ? oci_format.config
                              : start.starts_with("\x1f\x8b") ? oci_format.gzip_layer
                              : start == "\x28\xb5\x2f\xfd"   ? oci_format.zstd_layer
                                                              : oci_format.tar_layer;
            Descriptor descriptor{std::string(type), hash.finish()};
            paths_[descriptor.blob.digest] = path;
            return descriptor;
        };
        Manifest manifest{std::string(oci_format.manifest), describe(images.at(0).at("Config"), false)};
        for (const auto& path : images.at(0).at("Layers")) manifest.layers.push_back(describe(path, true));
        saved_ = manifest.document();
    }

    Opener open_;
    std::string tag_;
    std::optional<Document> saved_;
    std::map<Digest, std::string> paths_;
};

}  // namespace

std::unique_ptr<Source> open_local_source(const ImageName& name, Store& store) {
    if (!fs::exists(name.where)) throw Error("it does not exist").usage();
    return std::make_unique<LocalSource>(
        fs::is_directory(name.where) ? folder_opener(name.where) : archive_opener(name.where, store), name.tag);
}

}  // namespace cudalayer
