#include "layers/pack/packer.hpp"

#include <set>

#include "layers/python/dist_info.hpp"
#include "layers/util/background_sink.hpp"
#include "layers/util/error.hpp"
#include "layers/util/overloaded.hpp"

namespace cudalayer {
namespace {

// Smaller members inflate too quickly for their seams to be worth keeping.
constexpr std::uint64_t large_member = 262'144;
constexpr std::uint64_t largest_compiled_source = 16'000'000;

std::unique_ptr<Encoder> encoder_for(const Compression& compression, unsigned threads, Sink& blob, Sink& tar) {
    if (compression.is_zstd()) return zstd_encoder(blob, tar, compression.zstd_level, threads);
    return compression.deflates ? deflated_gzip(blob, tar) : spliced_gzip(blob, tar);
}

class Packer final : InstallTarget {
public:
    Packer(const LayerPlan& plan, const PackOptions& options, Sink& out)
        : plan_(plan),
          options_(options),
          blob_(&out),
          encoder_(encoder_for(plan.compression, options.threads, blob_, tapped_tar_)) {}

    void add_part(const Part& part, const Zip& wheel) {
        wheel_ = &part.wheel;
        std::visit(Overloaded{[&](const ToolkitTree&) { add_to_toolkit(part, wheel); },
                              [&](const DriverStub&) { add_to_toolkit(part, wheel); },
                              [&](const VenvInstall& install) { add_to_venv(part, wheel, install); },
                              [&](const Bytecode& bytecode) { add_bytecode(part, wheel, bytecode); }},
                   part.scheme);
    }

    void add_generated(const ImagePath& path, const Node& node) { write_node(path, node); }

    Packed finish() {
        encoder_->finish(padding_ + std::string(tar_end_size, '\0'));
        tar_.finish();
        const auto diff_id = tar_is_whole_ ? std::optional(tar_hash_.finish().digest) : std::nullopt;
        return {blob_.finish(), diff_id, std::move(wheels_)};
    }

private:
    void add_to_venv(const Part& part, const Zip& wheel, const VenvInstall& scheme) {
        installed_.clear();
        install_wheel(wheel, part.wheel, scheme, *this);
        if (options_.on_installed) options_.on_installed(part, installed_);
    }

    void add_bytecode(const Part& part, const Zip& wheel, const Bytecode& scheme) {
        const auto packages = site_packages(scheme.install.venv, scheme.install.python);
        Tree sources;
        for (const auto& [path, member] : place_in_venv(wheel, part.wheel, scheme.install)) {
            if (path.is_below(packages) && path.str().ends_with(".py") && member->size <= largest_compiled_source)
                sources[path] = Node::file(wheel.read(*member));
        }
        for (const auto& [path, node] : options_.compile(sources)) {
            if (is_free(path, crc_of(0, node.data))) write_node(path, node);
        }
    }

    BlobId add_member(const ImagePath& path, const Node& node, const Zip& wheel, const ZipMember& member) override {
        installed_.push_back({path, member.crc});
        HashSink content;
        if (!is_free(path, member.crc)) {
            wheel.extract(member, content);
            return content.finish();
        }
        begin_entry(path, node, member.size);
        tap_ = &content;
        encoder_->write_member(wheel, member, std::nullopt);
        tap_ = nullptr;
        return content.finish();
    }

    void add_node(const ImagePath& path, const Node& node) override {
        installed_.push_back({path, crc_of(0, node.data)});
        if (is_free(path, installed_.back().crc)) write_node(path, node);
    }

    // Podman refuses a tar that has one path twice, so of two wheels in a layer the first keeps it.
    bool is_free(const ImagePath& path, std::uint32_t crc) { return claim_in_venv(paths_, *wheel_, {path, crc}); }

    void add_to_toolkit(const Part& part, const Zip& wheel) {
        const auto placement = place(wheel, part);
        for (const auto& entry : placement.entries) paths_.claim_alone(part.wheel.file, placement.root / entry.path);
        Seams seams;
        for (const auto& entry : placement.entries) {
            if (!entry.member) {
                write_node(placement.root / entry.path, entry.node);
                continue;
            }
            const auto& member = wheel.members()[*entry.member];
            begin_entry(placement.root / entry.path, entry.node, member.size);
            const auto known = known_seam(part, member);
            const auto seam = encoder_->write_member(wheel, member, known);
            tar_is_whole_ = tar_is_whole_ && !(known && seam);
            if (seam && member.size >= large_member) seams[member.name] = *seam;
        }
        if (part.is_driver_stub()) return;
        auto& facts = wheels_[part.wheel.sha256] = WheelFacts::of(wheel);
        facts.seams = std::move(seams);
    }

    void write_node(const ImagePath& path, const Node& node) {
        if (node.kind == Node::Kind::Folder && folders_.contains(path)) return;
        const bool is_file = node.kind == Node::Kind::File;
        begin_entry(path, node, is_file ? node.data.size() : 0);
        if (is_file) encoder_->write(node.data);
    }

    std::optional<Seam> known_seam(const Part& part, const ZipMember& member) const {
        const auto seams = options_.seams.find(part.wheel.sha256);
        if (seams == options_.seams.end() || !seams->second.contains(member.name)) return std::nullopt;
        return seams->second.at(member.name);
    }

    void begin_entry(const ImagePath& path, const Node& node, std::uint64_t size) {
        if (const auto parent = path.parent(); !parent.is_root() && !folders_.contains(parent))
            write_node(parent, plan_.generated.contains(parent) ? plan_.generated.at(parent) : Node::folder());
        if (node.kind == Node::Kind::Folder) folders_.insert(path);
        auto written = node.without_content();
        plan_.writable.apply(path, written);
        encoder_->write(padding_ + tar_header(path, written, size));
        padding_ = tar_padding(size);
    }

    const LayerPlan& plan_;
    const PackOptions& options_;
    HashSink blob_;
    HashSink tar_hash_;
    BackgroundSink tar_{tar_hash_};
    Sink* tap_ = nullptr;  // gets a copy of the member that is being written
    CallSink tapped_tar_{[this](std::string_view bytes) {
        tar_.write(bytes);
        if (tap_ != nullptr) tap_->write(bytes);
    }};
    std::unique_ptr<Encoder> encoder_;
    std::string padding_;  // of the entry before
    std::set<ImagePath> folders_;
    PathTree paths_;
    const Pin* wheel_ = nullptr;  // that is being written
    InstalledFiles installed_;    // of that wheel
    std::map<Digest, WheelFacts> wheels_;
    bool tar_is_whole_ = true;
};

}  // namespace

Packed pack_layer(const LayerPlan& plan, const ReadWheel& read_wheel, const PackOptions& options, Sink& out) {
    Packer packer(plan, options, out);
    for (const auto& part : plan.parts)
        read_wheel(part.wheel, [&](Readable& bytes) { packer.add_part(part, Zip(bytes)); });
    for (const auto& [path, node] : plan.generated) packer.add_generated(path, node);
    return packer.finish();
}

LayerRecord pack_entries(const std::function<void(const AddEntry&)>& each_entry, const Compression& compression,
                         unsigned threads, Sink& out) {
    HashSink blob(&out);
    HashSink tar_hash;
    BackgroundSink hashing(tar_hash);
    const auto encoder = encoder_for(compression, threads, blob, hashing);
    // Opening many small files takes half as long as compressing them, so the two run side by side.
    std::optional<BackgroundSink> compressing;
    Sink& tar = compression.deflates ? compressing.emplace(*encoder) : static_cast<Sink&>(*encoder);

    std::string padding;
    each_entry([&](const ImagePath& path, const Node& node, const StreamedFile& content) {
        tar.write(std::exchange(padding, tar_padding(content.size)) + tar_header(path, node, content.size));
        if (node.kind == Node::Kind::File) content.write(tar);
    });
    if (compressing) compressing->finish();
    encoder->finish(padding + std::string(tar_end_size, '\0'));
    hashing.finish();
    return {blob.finish(), tar_hash.finish().digest};
}

LayerRecord pack_tree(Tree tree, Sink& out) {
    const auto packed = pack_layer({.generated = std::move(tree)}, nullptr, {}, out);
    return {packed.blob, packed.diff_id.value()};
}

}  // namespace cudalayer
