#include "builder/stages/collect/file_layers.hpp"

#include "layers/config/config_layer.hpp"
#include "layers/os/staging.hpp"
#include "layers/pack/packer.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t worth_remembering = 10'000'000;

void copy_content(const HostFile& file, Sink& out) {
    if (!file.has_source()) return out.write(file.node.data);
    File opened(file.source());
    if (file.may_grow ? opened.size() < file.size : opened.size() != file.size) {
        throw Error("{} changed during the build", opened.path().string())
            .hint("build again, or name it in .dockerignore");
    }
    opened.copy(0, file.size, out);
}

// It stands for the layer in the book, with one hash of every file's stamp in place of their content. Nothing where a
// file has no stamp.
std::optional<LayerPlan> stamped_plan(const FileLayer& layer) {
    std::uint64_t size = 0;
    for (const auto& entry : *layer.files) size += entry.second.size;
    if (size < worth_remembering) return std::nullopt;

    HashSink stamps;
    for (const auto& [path, file] : *layer.files) {
        const auto stamp = file.has_source() ? change_stamp(file.source()) : file.node.data;
        if (!stamp) return std::nullopt;
        stamps.write(tar_header(path, file.node, file.size) + *stamp + '\0');
    }
    return LayerPlan{.generated = {{"stamps", Node::file(stamps.finish().digest.hex())}},
                     .compression = layer.compression};
}

}  // namespace

std::shared_ptr<const HostTree> placed_on_base(HostTree files, const ImagePath& destination, const PlannedBase& base) {
    // Each entry is moved, because a second copy of a million would not fit in memory.
    HostTree placed;
    while (!files.empty()) {
        auto entry = files.extract(files.begin());
        auto& path = entry.key();
        const bool is_folder = entry.mapped().node.kind == Node::Kind::Folder;
        path = destination / path;
        if (base.facts) path = is_folder ? base.facts->real_folder(path) : base.facts->real_path(path);
        if (path.is_root()) continue;
        auto folder = path.parent();
        while (!folder.is_root() && placed.try_emplace(folder, HostFile{Node::folder()}).second)
            folder = folder.parent();
        placed.erase(path);
        placed.insert(std::move(entry));
    }
    for (const auto& [path, node] : base.facts ? base.facts->paths : Tree()) {
        const auto ours = placed.find(path);
        if (ours != placed.end()) restore_folder(path, node, ours->second.node);
    }
    return std::make_shared<const HostTree>(std::move(placed));
}

LayerRecord pack_files(const FileLayer& layer, unsigned threads, Sink& out) {
    const auto each_entry = [&](const AddEntry& add) {
        for (const auto& entry : *layer.files) {
            const auto& file = entry.second;
            add(entry.first, file.node, {file.size, [&file](Sink& sink) { copy_content(file, sink); }});
        }
    };
    return pack_entries(each_entry, layer.compression, threads, out);
}

void add_record(FileLayer& layer, const CollectInputs& inputs) {
    const auto stamped = inputs.book != nullptr ? stamped_plan(layer) : std::nullopt;
    if (const auto known = stamped ? inputs.book->record(*stamped) : std::nullopt) {
        layer.record = *known;
        return;
    }
    NullSink nowhere;
    const auto kept = layer.is_code && inputs.scratch ? nameless_file(inputs.scratch()) : nullptr;
    layer.record = kept ? pack_files(layer, inputs.threads, *kept) : pack_files(layer, inputs.threads, nowhere);
    layer.packed = kept;
    if (stamped) inputs.book->remember(*stamped, layer.record);
}

}  // namespace cudalayer
