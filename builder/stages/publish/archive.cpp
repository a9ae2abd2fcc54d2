#include "builder/stages/publish/destination.hpp"
#include "layers/oci/layout.hpp"
#include "layers/os/process.hpp"
#include "layers/os/staging.hpp"
#include "layers/pack/tar.hpp"
#include "layers/rootfs/archive_reader.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

// One tar that every loader takes: an OCI layout, with Docker's manifest.json pointing into it. Blobs arrive in any
// order and a tar's must be fixed, so they wait in nameless files.
class Archive : public Destination {
public:
    Archive(Names names, fs::path spool) : names_(std::move(names)), spool_(std::move(spool)) {}

    bool has(const BlobId& /*id*/) override { return false; }

    BlobId put(const std::optional<BlobId>& /*id*/, const Producer& produce) override {
        auto file = nameless_file(spool_);
        auto id = produce(*file);
        const std::lock_guard lock(mutex_);
        blobs_[id.digest] = std::move(file);
        return id;
    }

protected:
    void write(const Manifests& image, Sink& out) {
        // Docker's file can name one platform only.
        const auto manifest = Manifest::parse(image.children.empty() ? image.root : image.children[0]);
        Json saved = {{"Config", layout::blob_path(manifest.config.blob.digest)}};
        for (const auto& layer : manifest.layers) saved["Layers"].push_back(layout::blob_path(layer.blob.digest));
        for (const auto& name : names_) saved["RepoTags"].push_back(name.familiar());
        // Podman wants one entry here.
        const Manifest index{.media_type = std::string(oci_format.index),
                             .manifests = {named_entry(image.root, names_[0])}};

        const auto add = [&](const std::string& path, std::string_view bytes) {
            out.write(tar_header(path, Node(), bytes.size()).append(bytes) + tar_padding(bytes.size()));
        };
        add(layout::marker_file, layout::marker);
        add(layout::index_file, index.document().bytes);
        add(layout::docker_file, Json::array({saved}).dump());
        for (const auto* folder : {"blobs", layout::blob_folder}) out.write(tar_header(folder, Node::folder(), 0));
        add(layout::blob_path(image.root.digest()), image.root.bytes);
        for (const auto& child : image.children) add(layout::blob_path(child.digest()), child.bytes);
        for (auto& [digest, file] : blobs_) {
            out.write(tar_header(layout::blob_path(digest), Node(), file->size()));
            file->copy_all(out);
            out.write(tar_padding(file->size()));
            file.reset();
        }
        out.write(std::string(tar_end_size, '\0'));
    }

    const Names& names() const { return names_; }

private:
    Names names_;
    fs::path spool_;
    std::mutex mutex_;
    std::map<Digest, std::shared_ptr<File>> blobs_;
};

// True only for a tar as Archive writes it, with nothing added: each of its headers is ours, byte for byte.
bool is_our_archive(const fs::path& path) try {
    File file(path);
    ArchiveReader reader(file);
    std::uint64_t end = 0;
    std::size_t count = 0;
    const Strings first_names = {layout::marker_file, layout::index_file, layout::docker_file, "blobs",
                                 layout::blob_folder};
    for (; const auto entry = reader.next(); ++count) {
        const auto expected =
            count < first_names.size() ? first_names[count] : layout::blob_path(Digest::parse(entry->path.name()));
        const auto header =
            tar_header(expected, entry->node.kind == Node::Kind::Folder ? Node::folder() : Node(), entry->size);
        if (file.read(end, header.size()) != header) return false;
        end += header.size() + entry->size + tar_padding(entry->size).size();
    }
    return count > first_names.size() && end + tar_end_size == file.size();
} catch (const Error&) {
    return false;
}

class ArchiveFile final : public Archive {
public:
    ArchiveFile(const fs::path& file, const Names& names)
        : Archive(names, link_target(file).parent_path()), file_(file) {}

    void check() override {
        check_replaceable();
        const auto folder = link_target(file_).parent_path();
        fs::create_directories(folder);
        const Replacement writable(file_);
    }

    void stage(const Manifests& image, const std::function<void()>& /*deliver_again*/) override {
        write(image, staged_.emplace(file_));
    }

    void commit() override {
        check_replaceable();  // someone may have put a file there meanwhile
        staged_->commit();
    }

    LayerOutcome outcome_of_put() const override { return LayerOutcome::Written; }

private:
    void check_replaceable() const {
        if (!fs::exists(file_) || (fs::is_regular_file(file_) && (fs::is_empty(file_) || is_our_archive(file_))))
            return;
        throw Error("{} exists and is not an archive that cudalayer wrote", file_.string())
            .hint("choose another name, or remove it")
            .usage();
    }

    fs::path file_;
    std::optional<Replacement> staged_;
};

class Engine final : public Archive {
public:
    Engine(std::string program, const Names& names, Platform platform, const fs::path& scratch)
        : Archive(names, scratch), program_(std::move(program)), platform_(std::move(platform)) {}

    bool takes(const Platform& platform) const override { return platform == platform_; }

    void check() override {
        Strings failures;
        for (const auto& program : program_.empty() ? Strings{"docker", "podman"} : Strings{program_}) {
            try {
                succeed(program + " version", Process({program, "version"}).finish());
                program_ = program;
                return;
            } catch (const Error& error) {
                failures.emplace_back(error.what());
            }
        }
        throw Error("--load found no engine: {}", join(failures, "; "))
            .hint("start one, or write an archive with -o FILE.tar");
    }

    void stage(const Manifests& image, const std::function<void()>& /*deliver_again*/) override {
        image_ = image.root;
        const auto entries = Manifest::parse(image.root).manifests;
        for (std::size_t i = 0; i < entries.size(); ++i) {
            if (entries[i].platform == platform_) image_ = image.children[i];
        }
    }

    void commit() override {
        Process load({program_, "load"});
        write({image_}, load);
        succeed(program_ + " load", load.finish());
        // Podman takes the first name only. It also reads a short name as localhost/NAME before docker.io/NAME, so an
        // older image would keep that name.
        for (const auto& name : names()) {
            if (&name != &names().front()) tag(name.str());
            if (name.familiar() != name.str()) tag(name.familiar());
        }
    }

    LayerOutcome outcome_of_put() const override { return LayerOutcome::Loaded; }

private:
    void tag(const std::string& name) const {
        succeed(program_ + " tag", Process({program_, "tag", names().front().str(), name}).finish());
    }

    static void succeed(const std::string& command, const Process::Result& result) {
        const auto said = join(split(result.errors.substr(0, 1000), "\n"), " ");
        if (!result.ok) throw Error("`{}` failed: {}", command, said);
        if (!result.took_all_input) throw Error("`{}` ended before it had the whole image. {}", command, said);
    }

    std::string program_;
    Platform platform_;
    Document image_;
};

}  // namespace

std::unique_ptr<Destination> archive_destination(const fs::path& file, const Names& names) {
    return std::make_unique<ArchiveFile>(fs::absolute(file), names);
}

std::unique_ptr<Destination> engine_destination(const std::string& engine, const Names& names, const Platform& platform,
                                                const fs::path& scratch) {
    return std::make_unique<Engine>(engine, names, platform, scratch);
}

}  // namespace cudalayer
