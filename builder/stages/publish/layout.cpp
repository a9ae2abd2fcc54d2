#include "layers/oci/layout.hpp"

#include "builder/stages/publish/destination.hpp"
#include "layers/os/staging.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

class LayoutDestination final : public Destination {
public:
    LayoutDestination(const fs::path& folder, Names names) : folder_(link_target(folder)), names_(std::move(names)) {}

    void check() override {
        if (staging_) return;
        check_is_layout();
        read_index();
        fs::create_directories(folder_.parent_path());
        // A first build stages beside the folder, and later ones inside it.
        remove_abandoned(folder_.parent_path());
        remove_abandoned(folder_);
        staging_.emplace(fs::exists(folder_) ? folder_ : folder_.parent_path());
        fs::create_directories(staging_->path() / layout::blob_folder);
    }

    bool has(const BlobId& id) override {
        const auto path = folder_ / layout::blob_path(id.digest);
        return is_readable_file(path) && fs::file_size(path) == id.size && hash_file(path) == id;
    }

    BlobId put(const std::optional<BlobId>& /*id*/, const Producer& produce) override {
        AtomicFile file(staged());
        auto id = produce(file);
        file.commit(staged() / layout::blob_path(id.digest));
        return id;
    }

    void stage(const Manifests& image, const std::function<void()>& /*deliver_again*/) override {
        check();
        root_ = image.root;
        auto documents = image.children;
        documents.push_back(root_);
        for (const auto& document : documents) {
            if (!has(BlobId::of(document.bytes)))
                write_file(staged() / layout::blob_path(document.digest()), document.bytes);
        }
        write_file(staged() / layout::marker_file, layout::marker);
        write_file(staged() / layout::index_file, merged_index());
    }

    void commit() override {
        std::error_code taken;
        if (!fs::exists(folder_)) {
            fs::rename(staged(), folder_, taken);
            if (!taken) return;
        }
        const FileLock lock(folder_, [&] { fs::create_directories(folder_); });
        check_is_layout();  // someone may have made the folder meanwhile
        if (!fs::exists(folder_ / layout::marker_file)) write_file(folder_ / layout::marker_file, layout::marker);
        fs::create_directories(folder_ / layout::blob_folder);
        for (const auto& blob : fs::directory_iterator(staged() / layout::blob_folder)) {
            fs::rename(blob.path(), folder_ / layout::blob_folder / blob.path().filename());
        }
        write_file(folder_ / layout::index_file, merged_index());
    }

    LayerOutcome outcome_of_put() const override { return LayerOutcome::Written; }

private:
    const fs::path& staged() const {
        if (!staging_) throw Error("{} was written to before it was checked", folder_.string());
        return staging_->path();
    }

    void check_is_layout() const {
        const bool blank = !fs::exists(folder_) || (fs::is_directory(folder_) &&
                                                    std::all_of(fs::directory_iterator(folder_), {}, is_unfinished));
        if (blank || fs::exists(folder_ / layout::marker_file)) return;
        throw Error("{} holds something that is not an OCI layout", folder_.string())
            .hint("choose a new folder, or a file name that ends in .tar")
            .usage();
    }

    Json read_index() const {
        const auto path = folder_ / layout::index_file;
        const auto text = fs::exists(path) ? read_file(path, max_manifest_size)
                                           : Manifest{std::string(oci_format.index)}.document().bytes;
        return read_json(path.string(), text, [](Json json) {
            optional_field<std::vector<Descriptor>>(json, "manifests");
            json["schemaVersion"] = 2;
            return json;
        });
    }

    // Tools find an image in a layout by its bare tag. Where another repository's image has that, the whole name
    // serves.
    std::string merged_index() const {
        auto index = read_index();
        auto entries = optional_field<std::vector<Json>>(index, "manifests");
        for (const auto& name : names_) {
            auto ours = named_entry(root_, name);
            std::erase_if(entries, [&](const Json& json) {
                auto notes = json.get<Descriptor>().annotations;
                const auto& owner = notes[layout::name_annotation];
                if (owner == name.str()) return true;
                if (notes[layout::tag_annotation] != name.tag) return false;
                if (!owner.empty()) ours.annotations[layout::tag_annotation] = name.familiar();
                return owner.empty();
            });
            entries.emplace_back(ours);
        }
        index["manifests"] = entries;
        return index.dump();
    }

    fs::path folder_;
    Names names_;
    std::optional<StagingFolder> staging_;
    Document root_;
};

}  // namespace

Descriptor named_entry(const Document& root, const Reference& name) {
    auto entry = root.descriptor();
    entry.annotations = {{layout::name_annotation, name.str()}, {layout::tag_annotation, name.tag}};
    return entry;
}

std::unique_ptr<Destination> layout_destination(const fs::path& folder, const Names& names) {
    return std::make_unique<LayoutDestination>(folder, names);
}

}  // namespace cudalayer
