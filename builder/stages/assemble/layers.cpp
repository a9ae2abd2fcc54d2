#include "builder/stages/assemble/layers.hpp"

#include "builder/stages/collect/file_layers.hpp"
#include "layers/python/compiler.hpp"
#include "layers/util/overloaded.hpp"

namespace cudalayer {
namespace {

class GeneratedLayer final : public Layer {
public:
    GeneratedLayer(Info info, std::string bytes) : Layer(std::move(info)), bytes_(std::move(bytes)) {}

    Written write(Sink& out) const override {
        out.write(bytes_);
        return {*info().record};
    }

private:
    std::string bytes_;
};

// A layer of another image, passed on as it is.
class BaseLayer final : public Layer {
public:
    BaseLayer(Info info, Source& source) : Layer(std::move(info)), source_(source) {}

    Download download() const override {
        return source_.is_here(info().record->blob) ? Download() : Download{true, size()};
    }

    Written write(Sink& out) const override {
        const auto blob = source_.blob(info().record->blob);
        write_shielded(out, [&](Sink& sink) { blob->use([&] { blob->copy_all(sink); }); });
        return {*info().record};
    }

private:
    Source& source_;
};

class HostLayer final : public Layer {
public:
    HostLayer(Info info, FileLayer files, unsigned threads)
        : Layer(std::move(info)), files_(std::move(files)), threads_(threads) {}

    Written write(Sink& out) const override {
        if (files_.packed) {
            files_.packed->copy_all(out);
            return {files_.record};
        }
        const auto made = pack_files(files_, threads_, out);
        if (made != files_.record) throw Error("{}: a file changed during the build", info().label).hint("build again");
        return {made};
    }

private:
    FileLayer files_;
    unsigned threads_;
};

// A layer that we make from pinned packages.
class PackedLayer : public Layer {
public:
    struct Inputs {
        std::vector<Pin> pins;
        Packages& packages;
        std::optional<LayerRecord> expected;
        bool is_from_lock = false;
    };

    PackedLayer(Info info, Inputs inputs) : Layer(std::move(info)), inputs_(std::move(inputs)) {}

    Download download() const override {
        Download download;
        for (const auto& pin : inputs_.pins) {
            if (!inputs_.packages.is_here(pin)) download.add(pin.size);
        }
        return download;
    }

protected:
    const Inputs& inputs() const { return inputs_; }

    void check(const LayerRecord& made) const {
        if (inputs_.expected)
            check_record(info().label, *inputs_.expected, made, info().only_diff_id_binds, inputs_.is_from_lock);
    }

private:
    Inputs inputs_;
};

class MinimalLayer final : public PackedLayer {
public:
    MinimalLayer(Info info, Inputs inputs, MinimalPlan plan, std::shared_ptr<Packages> mirror,
                 const LayerSources& sources)
        : PackedLayer(std::move(info), std::move(inputs)),
          plan_(std::move(plan)),
          mirror_(std::move(mirror)),
          sources_(sources) {}

    void locate() const override {
        parallel_for(plan_.packages.size(), sources_.jobs, [&](std::size_t i) { mirror_->locate(plan_.packages[i]); });
    }

    Written write(Sink& out) const override {
        const auto record = pack_tree(unpack_minimal_base(plan_, *mirror_).files(), out);
        sources_.book.remember(plan_, record);
        check(record);
        return {record};
    }

private:
    MinimalPlan plan_;
    std::shared_ptr<Packages> mirror_;
    const LayerSources& sources_;
};

class WheelLayer final : public PackedLayer {
public:
    WheelLayer(Info info, Inputs inputs, LayerPlan plan, PackOptions options, RecordBook& book)
        : PackedLayer(std::move(info), std::move(inputs)),
          plan_(std::move(plan)),
          options_(std::move(options)),
          book_(book) {}

    std::uint64_t size() const override {
        if (info().record) return Layer::size();
        std::uint64_t pinned = 0;
        for (const auto& pin : inputs().pins) pinned += pin.size;
        return std::max(pinned, largest_opened_.load());
    }

    void locate() const override {
        const auto& pins = inputs().pins;
        parallel_for_all(pins.size(), 1, [&](std::size_t i) { inputs().packages.locate(pins[i]); });
    }

    Written write(Sink& out) const override {
        const auto read_wheel = [&](const Pin& pin, const std::function<void(Readable&)>& work) {
            const auto wheel = inputs().packages.open(pin);
            wheel->use([&] {
                largest_opened_ = std::max(largest_opened_.load(), wheel->size());
                work(*wheel);
            });
        };
        const auto options = with_compiler(options_);
        Packed packed;
        write_shielded(out, [&](Sink& sink) { packed = pack_layer(plan_, read_wheel, options, sink); });
        const LayerRecord made{packed.blob, packed.diff_id ? *packed.diff_id : inputs().expected->diff_id};
        // What rests on a seam is no better than the record that came with it, so only the rest is remembered.
        if (packed.diff_id) remember(made, packed.wheels);
        check(made);
        return {made, std::move(packed.wheels)};
    }

private:
    PackOptions with_compiler(PackOptions options) const {
        const auto* bytecode = std::get_if<Bytecode>(&plan_.parts.at(0).scheme);
        if (bytecode == nullptr) return options;
        const PythonCompiler compiler(bytecode->install.python);
        if (compiler.version() != bytecode->interpreter) {
            throw Error("the lock's bytecode is from Python {}, and this machine has {}", bytecode->interpreter,
                        compiler.version())
                .hint("put that version on PATH, or write the lock again")
                .usage();
        }
        options.compile = [compiler](const Tree& sources) { return compiler.compile(sources); };
        return options;
    }

    void remember(const LayerRecord& record, const std::map<Digest, WheelFacts>& wheels) const {
        for (const auto& pin : inputs().pins) {
            if (wheels.contains(pin.sha256)) book_.remember(pin, wheels.at(pin.sha256));
        }
        book_.remember(plan_, record);
    }

    LayerPlan plan_;
    PackOptions options_;
    RecordBook& book_;
    mutable std::atomic<std::uint64_t> largest_opened_ = 0;  // for a progress bar, where no pin has a size
};

// Makes the layers of one platform.
struct Stack {
    const ImagePlan& image;
    const PlatformPlan& plan;
    const LayerSources& sources;
    Records records;

    Layer::Info info_for(const std::string& name, const Digest& key) const {
        return {.platform = plan.platform,
                .label = platform_label(image, plan, name),
                .media_type = std::string(image.request.format->gzip_layer),
                .history = name,
                .key = key,
                .record = records == Records::Trusted ? image.known.record(key) : std::nullopt,
                .origin = sources.book.repository_of(key)};
    }

    std::shared_ptr<const Layer> minimal_layer(const PlannedLayer& layer, const MinimalPlan& minimal) const {
        auto mirror = sources.debian(minimal.timestamp);
        PackedLayer::Inputs inputs{minimal.packages, *mirror, image.known.record(minimal.key()), image.is_from_lock};
        return std::make_shared<MinimalLayer>(info_for(layer.label(), minimal.key()), std::move(inputs), minimal,
                                              std::move(mirror), sources);
    }

    void add_base_layers(const Digest& manifest, Layers& layers) const {
        auto& source = sources.images.open(image.request.base);
        const auto base = source.image(manifest);
        for (std::size_t i = 0; i < base.manifest.layers.size(); ++i) {
            const auto& layer = base.manifest.layers[i];
            Layer::Info info{.platform = plan.platform,
                             .label = platform_label(image, plan, "base " + layer.blob.digest.brief()),
                             .group = platform_label(image, plan, "base"),
                             .media_type = image.request.format->layer_type(layer.media_type),
                             .annotations = layer.annotations,
                             .record = LayerRecord{layer.blob, base.summary.diff_ids[i]},
                             .origin = source.repository()};
            layers.push_back(std::make_shared<BaseLayer>(std::move(info), source));
        }
    }

    unsigned threads() const { return std::min(sources.jobs, std::thread::hardware_concurrency()); }

    std::shared_ptr<const Layer> file_layer(const std::string& name, const FileLayer& layer) const {
        const auto& format = *image.request.format;
        Layer::Info info{.platform = plan.platform,
                         .label = platform_label(image, plan, name),
                         .media_type = std::string(layer.compression.is_zstd() ? format.zstd_layer : format.gzip_layer),
                         .history = name,
                         .record = layer.record};
        return std::make_shared<HostLayer>(std::move(info), layer, threads());
    }

    Layer::Info wheels_info(const PlannedLayer& layer, const LayerPlan& wheels) const {
        auto info = info_for(layer.label(), wheels.key());
        if (layer.role == Role::Component) {
            info.reason = layer.reason;
            info.annotations = {{"cudalayer.component", layer.name},
                                {"cudalayer.version", layer.version()},
                                {"cudalayer.wheel", layer.part().wheel.sha256.str()}};
        }
        if (layer.group > 0) {
            info.group = platform_label(image, plan, layer.role == Role::Bytecode ? "bytecode" : "packages");
            info.reason = wheels.parts.size() == 1 ? "1 wheel" : fmt::format("{} wheels", wheels.parts.size());
        }
        return info;
    }

    std::shared_ptr<const Layer> wheel_layer(Layer::Info info, const LayerPlan& layer) const {
        const auto key = layer.key();
        if (layer.compression.is_zstd()) {
            info.media_type = image.request.format->zstd_layer;
            info.only_diff_id_binds = true;
        }
        PackedLayer::Inputs inputs{{}, sources.wheels, image.known.record(key), image.is_from_lock};
        PackOptions options{.threads = threads(),
                            .on_installed = [&book = sources.book](const Part& part, const InstalledFiles& files) {
                                book.remember(part, files);
                            }};
        const bool seams_serve = info.record && !image.known.edited.contains(key);
        for (const auto& part : layer.parts) {
            inputs.pins.push_back(part.wheel);
            const auto* facts = image.known.facts(part.wheel);
            if (seams_serve && facts != nullptr) options.seams[part.wheel.sha256] = facts->seams;
        }
        return std::make_shared<WheelLayer>(std::move(info), std::move(inputs), layer, std::move(options),
                                            sources.book);
    }
};

}  // namespace

Layers planned_layers(const ImagePlan& image, const PlatformPlan& plan, const LayerSources& sources, Records records,
                      const std::shared_ptr<const Layer>& config) {
    const Stack stack{image, plan, sources, records};
    Layers layers;
    for (const auto& layer : plan.layers) {
        const Overloaded add{[&](const BaseImage& base) {
                                 with_context("the base " + image.request.base.str(),
                                              [&] { stack.add_base_layers(base.manifest, layers); });
                             },
                             [&](const MinimalPlan& minimal) { layers.push_back(stack.minimal_layer(layer, minimal)); },
                             [&](const LayerPlan& wheels) {
                                 layers.push_back(stack.wheel_layer(stack.wheels_info(layer, wheels), wheels));
                             },
                             [&](const FileLayer& files) { layers.push_back(stack.file_layer(layer.label(), files)); },
                             [&](const ConfigLayer&) {
                                 if (config) layers.push_back(config);
                             }};
        std::visit(add, layer.content);
    }
    return layers;
}

std::shared_ptr<const Layer> generated_layer(Layer::Info info, std::string bytes, const Digest& diff_id) {
    info.record = {BlobId::of(bytes), diff_id};
    return std::make_shared<GeneratedLayer>(std::move(info), std::move(bytes));
}

std::string platform_label(const ImagePlan& image, const PlatformPlan& plan, const std::string& label) {
    return image.platforms.size() > 1 ? label + " " + plan.platform.cpu() : label;
}

void check_record(const std::string& label, const LayerRecord& expected, const LayerRecord& made,
                  bool only_diff_id_binds, bool is_from_lock) {
    if (made.diff_id == expected.diff_id && (only_diff_id_binds || made.blob == expected.blob)) return;
    const auto* field = made.diff_id != expected.diff_id           ? "diff_id"
                        : made.blob.digest != expected.blob.digest ? "digest"
                                                                   : "size";
    auto error =
        Error("{} differs from {}: {} is not the same", label, is_from_lock ? "the lock" : "its record", field);
    if (!is_from_lock)
        throw std::move(error).hint("it comes out as {}; --repack ignores the record", made.blob.digest.str());
    throw std::move(error).hint(
        "it comes out as {}; if the lock was edited, write it again with `cudalayer lock --repack`",
        made.blob.digest.str());
}

}  // namespace cudalayer
