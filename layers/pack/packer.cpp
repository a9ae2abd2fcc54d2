#include "layers/pack/packer.hpp"

#include <set>

#include "layers/base/background_sink.hpp"
#include "layers/base/error.hpp"
#include "layers/wheel/requirement.hpp"

namespace cudalayer {
namespace {

class TarWriter {
public:
    explicit TarWriter(Encoder& out) : out_(out) {}

    void add(const std::string& path, const Node& node) {
        const bool file = node.kind == Node::Kind::File;
        begin(path, node, file ? node.data.size() : 0);
        if (file) out_.write(node.data);
    }

    void add(const std::string& path, const Node& node, const Zip& zip, const ZipMember& member) {
        begin(path, node, member.size);
        out_.write_member(zip, member);
    }

    void finish() { out_.finish(padding_ + std::string(tar_end_size, '\0')); }

private:
    void begin(const std::string& path, const Node& node, std::uint64_t size) {
        if (const auto parent = parent_of(path); !parent.empty() && !folders_.contains(parent))
            add(parent, Node::folder());
        if (node.kind == Node::Kind::Folder) folders_.insert(path);
        out_.write(padding_ + tar_header(path, node, size));
        padding_ = tar_padding(size);
    }

    Encoder& out_;
    std::string padding_;
    std::set<std::string> folders_;
};

// Read from the licence's text, because NCCL's metadata says proprietary and its file says BSD.
std::string identify_licence(const std::string& text) {
    const auto words = join(split(lower(text), " \t\r\n"), " ");
    const auto opening = words.substr(0, 2000);
    if (contains(opening, "license agreement")) return "LicenseRef-NVIDIA-Proprietary";
    Strings found;
    if (contains(words, "apache license")) found.emplace_back("Apache-2.0");
    if (contains(words, "redistribution and use in source and binary forms") && contains(words, "neither the name")) {
        found.emplace_back("BSD-3-Clause");
    }
    return found.empty() ? "NOASSERTION" : join(found, " AND ");
}

}  // namespace

PackedLayer describe_wheel(const Zip& wheel, const WheelLayout& layout) {
    PackedLayer layer;
    auto& record = layer.record;
    std::set<std::string> subfolders;
    for (const auto& entry : layout.entries) {
        layer.paths.push_back(entry.path);
        if (parent_of(entry.path) == "lib64" && is_library_name(name_of(entry.path)))
            record.libraries.push_back(name_of(entry.path));
        if (!entry.path.starts_with("share/licenses/")) {
            if (contains(entry.path, "/")) subfolders.insert(split_once(entry.path, "/").first);
        } else if (record.licence.empty() && entry.member != nullptr) {
            record.licence = identify_licence(wheel.read(*entry.member));
        }
    }
    if (layout.folder.empty()) return layer;
    std::sort(record.libraries.begin(), record.libraries.end());
    record.folder = layout.folder;
    record.subfolders.assign(subfolders.begin(), subfolders.end());
    record.requirements = metadata_field(wheel.metadata(), "Requires-Dist");
    if (record.licence.empty()) record.licence = "NOASSERTION";
    return layer;
}

PackedLayer pack_wheel(Readable& wheel, const Recipe& recipe, const PackOptions& options, Sink& out) {
    const Zip zip(wheel);
    const auto layout = lay_out(zip, recipe);
    const auto* known = options.compression.is_zstd() ? nullptr : options.known;
    auto seams = known != nullptr ? known->seams : Seams();

    HashSink blob(&out);
    HashSink tar_hash;
    BackgroundSink tar(tar_hash);
    const auto encoder = options.compression.is_zstd()
                             ? zstd_encoder(blob, tar, options.compression.zstd_level, options.threads)
                             : spliced_gzip(blob, tar, seams);
    TarWriter writer(*encoder);
    for (const auto& entry : layout.entries) {
        if (const auto path = cuda_root + "/" + entry.path; entry.member != nullptr) {
            writer.add(path, entry.node, zip, *entry.member);
        } else {
            writer.add(path, entry.node);
        }
    }
    auto layer = describe_wheel(zip, layout);
    options.confirm();
    writer.finish();
    tar.finish();

    layer.seams = std::move(seams);
    layer.record.blob = blob.finish();
    layer.record.diff_id = known != nullptr ? known->record.diff_id : tar_hash.finish().digest;
    if (known != nullptr && layer.record != known->record) {
        throw Error("its layer came out as {}, but is on record as {}", layer.record.blob.digest.str(),
                    known->record.blob.digest.str())
            .hint("--repack ignores the record");
    }
    return layer;
}

LayerRecord pack_tree(const Tree& tree, Sink& out) {
    HashSink blob(&out);
    HashSink tar;
    Seams none;
    const auto encoder = spliced_gzip(blob, tar, none);
    TarWriter writer(*encoder);
    for (const auto& [path, node] : tree) writer.add(path, node);
    writer.finish();
    return {blob.finish(), tar.finish().digest};
}

}  // namespace cudalayer
