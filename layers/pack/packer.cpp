#include "layers/pack/packer.hpp"

#include <set>

#include "layers/base/background_sink.hpp"
#include "layers/pack/path_owners.hpp"

namespace cudalayer {
namespace {

// Smaller members inflate too quickly for their seams to be worth keeping.
constexpr std::uint64_t large_member = 262'144;

class Packer {
public:
    Packer(const LayerPlan& plan, const PackOptions& options, Sink& out)
        : plan_(plan),
          options_(options),
          blob_(&out),
          encoder_(plan.compression.is_zstd() ? zstd_encoder(blob_, tar_, plan.compression.zstd_level, options.threads)
                                              : spliced_gzip(blob_, tar_)) {}

    void add_part(const Part& part, const Zip& wheel) {
        const auto placement = place(wheel, part);
        if (plan_.parts.size() > 1) claim(part, placement);
        Seams seams;
        for (const auto& entry : placement.entries) {
            if (!entry.member) {
                add_node(placement.root / entry.path, entry.node);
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

    void add_node(const ImagePath& path, const Node& node) {
        const bool is_file = node.kind == Node::Kind::File;
        begin_entry(path, node, is_file ? node.data.size() : 0);
        if (is_file) encoder_->write(node.data);
    }

    Packed finish() {
        encoder_->finish(padding_ + std::string(tar_end_size, '\0'));
        tar_.finish();
        const auto diff_id = tar_is_whole_ ? std::optional(tar_hash_.finish().digest) : std::nullopt;
        return {blob_.finish(), diff_id, std::move(wheels_)};
    }

private:
    void claim(const Part& part, const Placement& placement) {
        std::vector<ImagePath> paths;
        paths.reserve(placement.entries.size());
        for (const auto& entry : placement.entries) paths.push_back(placement.root / entry.path);
        owners_.claim(part.wheel.file, paths);
    }

    std::optional<Seam> known_seam(const Part& part, const ZipMember& member) const {
        const auto seams = options_.seams.find(part.wheel.sha256);
        if (seams == options_.seams.end() || !seams->second.contains(member.name)) return std::nullopt;
        return seams->second.at(member.name);
    }

    void begin_entry(const ImagePath& path, const Node& node, std::uint64_t size) {
        if (const auto parent = path.parent(); !parent.is_root() && !folders_.contains(parent))
            add_node(parent, Node::folder());
        if (node.kind == Node::Kind::Folder) folders_.insert(path);
        encoder_->write(padding_ + tar_header(path, node, size));
        padding_ = tar_padding(size);
    }

    const LayerPlan& plan_;
    const PackOptions& options_;
    HashSink blob_;
    HashSink tar_hash_;
    BackgroundSink tar_{tar_hash_};
    std::unique_ptr<Encoder> encoder_;
    std::string padding_;  // of the entry before
    std::set<ImagePath> folders_;
    PathOwners owners_;
    std::map<Digest, WheelFacts> wheels_;
    bool tar_is_whole_ = true;
};

}  // namespace

Packed pack_layer(const LayerPlan& plan, const ReadWheel& read_wheel, const PackOptions& options, Sink& out) {
    Packer packer(plan, options, out);
    for (const auto& part : plan.parts)
        read_wheel(part.wheel, [&](Readable& bytes) { packer.add_part(part, Zip(bytes)); });
    for (const auto& [path, node] : plan.generated) packer.add_node(path, node);
    return packer.finish();
}

LayerRecord pack_tree(Tree tree, Sink& out) {
    const auto packed = pack_layer({.generated = std::move(tree)}, nullptr, {}, out);
    return {packed.blob, packed.diff_id.value()};
}

}  // namespace cudalayer
