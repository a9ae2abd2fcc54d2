#include "builder/pipeline/stack.hpp"

#include "builder/resolve/base.hpp"
#include "builder/resolve/records.hpp"
#include "layers/base/json.hpp"
#include "layers/pack/packer.hpp"
#include "layers/rootfs/config_layer.hpp"
#include "layers/rootfs/minimal_base.hpp"

namespace cudalayer {
namespace {

// zstd's bytes may change with libzstd, so there only the tar's are binding.
void check_against_lock(const std::string& label, const std::optional<LayerRecord>& locked, LayerRecord made,
                        bool zstd) {
    if (!locked) return;
    if (zstd) made.blob = locked->blob;
    if (made == *locked) return;
    throw Error("{} differs from the lock: {}", label,
                Json::diff(*locked, made).at(0).at("path").get<std::string>().substr(1) + " is not the same")
        .hint("it comes out as {}; if the lock was edited, write it again with `cudalayer lock`",
              made.blob.digest.str());
}

}  // namespace

Stack::Stack(Services& services, const LockedImage& image, LockedPlatform& locked, bool repack)
    : services_(services), image_(image), locked_(locked), packed_(locked.layers.size()) {
    if (image.request.base.kind == ImageName::Kind::Minimal) add_minimal_base(repack);
    if (const auto& digest = locked.base.digest) {
        with_context("the base " + image.request.base.str(), [&] { add_base_image(*digest); });
    }
    for (std::size_t i = 0; i < locked.layers.size(); ++i) add_component(i, repack);
    if (image.platforms.size() == 1) return;
    for (auto& blob : blobs_) blob.label += " " + locked.platform.cpu();
}

void Stack::add_minimal_base(bool repack) {
    auto& blob = blobs_.emplace_back(
        Blob{.label = "minimal base", .produce = [this](Sink& out) { return make_minimal_base(out); }});
    for (const auto& pin : locked_.base.packages) {
        if (!services_.store.has(pin.sha256) && !services_.local.find(pin)) blob.download += pin.size;
    }
    // They are small, so they are fetched at once: a mirror that lacks one shows before any large download.
    blob.locate = [this, spec = services_.catalogue.minimal(platform())] {
        const auto& pins = locked_.base.packages;
        parallel_for(pins.size(), services_.jobs, [&](std::size_t i) {
            refetching_damaged([&] { services_.debian.open(pins[i], spec)->use([] {}); });
        });
    };
    if (!locked_.base.record || repack) return;
    blob.id = locked_.base.record->blob;
    blob.weight = blob.id->size;
}

BlobId Stack::make_minimal_base(Sink& out) {
    auto& base = locked_.base;
    const auto spec = services_.catalogue.minimal(platform());
    MinimalBase minimal;
    for (const auto& pin : base.packages) {
        refetching_damaged([&] {
            const auto package = services_.debian.open(pin, spec);
            package->use([&] {
                package->confirm();
                minimal.add_package(pin, *package);
            });
        });
    }
    const auto record = pack_tree(minimal.files(), out);
    check_against_lock("the minimal base", base.record, record, false);
    base.record = record;
    base.facts = minimal.facts(platform());
    remember_minimal(services_, base);
    return record.blob;
}

void Stack::add_base_image(const Digest& digest) {
    source_ = Source::open(image_.request.base, services_.store, services_.client);
    base_ = source_->image(digest);
    for (const auto& layer : base_->manifest.layers) {
        image_.request.format->layer_type(layer.media_type);
        const auto id = layer.blob;
        const auto copy = [this, id](Sink& out) {
            const auto package = source_->blob(id);
            package->use(out, [&](Sink& sink) { package->copy(0, package->size(), sink); });
            return BlobId(id);
        };
        const bool remote = source_->repository() && !services_.store.has(id.digest);
        blobs_.push_back({.label = "base " + id.digest.brief(),
                          .id = id,
                          .produce = copy,
                          .weight = id.size,
                          .download = remote ? id.size : 0,
                          .origin = source_->repository()});
    }
}

void Stack::add_component(std::size_t index, bool repack) {
    auto& layer = locked_.layers[index];
    const auto compression = image_.request.compression;
    auto& known = packed_[index];
    if (!repack) known = known_layer(services_, layer, compression);
    if (known) {
        check_against_lock(layer.label(), layer.record, known->record, compression.is_zstd());
        layer.record = known->record;
    }
    auto& blob = blobs_.emplace_back(Blob{.label = layer.label(), .weight = layer.wheel.size});
    blob.produce = [this, index, &blob](Sink& out) { return make_component(index, blob, out); };
    if (layer.record && !repack) {
        blob.id = layer.record->blob;
        blob.weight = blob.id->size;
        blob.id_is_binding = known || !compression.is_zstd();
    }
    if (!services_.index.is_here(layer.wheel)) {
        blob.download = std::max<std::uint64_t>(layer.wheel.size, 1);
        blob.locate = [this, &layer] { services_.index.locate(layer.wheel); };
    }
}

BlobId Stack::make_component(std::size_t index, Blob& blob, Sink& out) {
    auto& layer = locked_.layers[index];
    auto& known = packed_[index];
    const auto compression = image_.request.compression;
    const auto wheel = services_.index.open(layer.wheel);
    const PackOptions options{compression, std::min(services_.jobs, std::thread::hardware_concurrency()),
                              known ? &*known : nullptr, [&] { wheel->confirm(); }};
    PackedLayer packed;
    wheel->use(out, [&](Sink& sink) {
        if (blob.weight == 0) blob.weight = wheel->size();
        packed = pack_wheel(*wheel, layer.recipe, options, sink);
    });
    if (!known) remember_layer(services_, layer, compression, packed);
    check_against_lock(layer.label(), layer.record, packed.record, compression.is_zstd());
    layer.record = packed.record;
    known = packed;
    return packed.record.blob;
}

void Stack::check_paths() const {
    PathOwners owners;
    for (std::size_t i = 0; i < packed_.size(); ++i) {
        if (const auto& packed = packed_[i]) owners.claim(locked_.layers[i].wheel.file, packed->paths);
    }
}

void Stack::add_config() {
    const auto& base = locked_.base;
    check_base_suits(services_.catalogue, image_.request.base, locked_);
    const auto contents = contents_of(image_, locked_);
    if (base.facts) report_base_hazards(*base.facts, image_.request.config.env, services_.reporter);
    if (!image_.request.deps)
        services_.reporter.notice("with --no-deps, a library may lack one that it needs; `verify` tells");
    StringSink bytes;
    const auto record = pack_tree(config_layer(contents, base.facts ? &*base.facts : nullptr), bytes);

    std::vector<AddedLayer> layers;
    if (base.record) layers.push_back({base.record->diff_id, "minimal base"});
    for (const auto& component : contents.components)
        layers.push_back({component.record.diff_id, component.name + " " + component.version()});
    layers.push_back({record.diff_id, std::string(config_note) + contents.cuda.str()});
    const std::string own_config = base.record ? R"({"config": {"Cmd": ["/bin/sh"]}})" : "{}";
    const auto suffix = image_.platforms.size() > 1 ? " " + platform().cpu() : "";
    blobs_.push_back(Blob::of("config layer" + suffix, std::move(bytes.text)));
    blobs_.push_back(
        Blob::of("config" + suffix, image_config(base_ ? base_->config : own_config, contents, layers, locked_.created,
                                                 image_.request.config, services_.reporter)));
}

Document Stack::manifest() const {
    const auto& request = image_.request;
    const auto& format = *request.format;
    Manifest manifest{std::string(format.manifest)};
    auto blob = blobs_.begin();
    const auto next = [&](std::string_view type, const StringMap& annotations = {}) {
        const auto& made = *blob++;
        if (!made.id) throw Error("{} has not been made", made.label);
        // Docker's format has no annotations.
        return Descriptor{std::string(type), *made.id, &format == &oci_format ? annotations : StringMap()};
    };
    if (locked_.base.record) manifest.layers.push_back(next(format.gzip_layer));
    for (const auto& layer : base_ ? base_->manifest.layers : std::vector<Descriptor>()) {
        manifest.layers.push_back(next(format.layer_type(layer.media_type), layer.annotations));
    }
    for (const auto& layer : locked_.layers) {
        manifest.layers.push_back(next(request.compression.is_zstd() ? format.zstd_layer : format.gzip_layer,
                                       {{"cudalayer.component", layer.recipe.component},
                                        {"cudalayer.version", layer.version()},
                                        {"cudalayer.wheel", layer.wheel.sha256.str()}}));
    }
    manifest.layers.push_back(next(format.gzip_layer));
    manifest.config = next(format.config);
    if (&format != &oci_format) return manifest.document();

    const std::string prefix = "org.opencontainers.image.";
    manifest.annotations = {{prefix + "created", locked_.created},
                            {prefix + "title", "CUDA " + locked_.cuda.str()},
                            {prefix + "version", locked_.cuda.str()}};
    if (base_) manifest.annotations[prefix + "base.digest"] = base_->digest.str();
    // A path would differ between machines.
    if (request.base.kind == ImageName::Kind::Registry) manifest.annotations[prefix + "base.name"] = request.base.where;
    return manifest.document();
}

}  // namespace cudalayer
