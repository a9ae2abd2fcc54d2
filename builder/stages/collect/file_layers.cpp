#include "builder/stages/collect/file_layers.hpp"

#include "layers/os/staging.hpp"
#include "layers/pack/packer.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t worth_remembering = 10'000'000;
constexpr std::uint64_t largest_layer_of_ghcr = 10'000'000'000;
// Hugging Face cuts weights into files of about this size, and a node downloads a few layers side by side.
constexpr std::uint64_t most_bytes_in_a_layer = 5'000'000'000;
constexpr std::uint64_t sample_piece = 16'384;
constexpr std::uint64_t sample_pieces = 32;

void copy_content(const HostFile& file, Sink& out) {
    if (!file.has_source()) return out.write(file.node.data);
    File opened(file.source());
    if (file.may_grow ? opened.size() < file.size : opened.size() != file.size) {
        throw Error("{} changed during the build", opened.path().string())
            .hint("build again, or name it in .dockerignore");
    }
    opened.copy(0, file.size, out);
}

// Pieces at even distances, as if the files were one.
std::string sample_of(const HostTree& files, std::uint64_t size) {
    const auto distance = std::max(size / sample_pieces, sample_piece);
    std::string sample;
    std::uint64_t start = 0;
    for (const auto& [path, file] : files) {
        // Each piece lies in the middle of its stretch, since a file's head is often unlike the rest.
        const auto lead = (distance - sample_piece) / 2;
        for (auto piece = start / distance * distance + lead; piece < start + file.size; piece += distance) {
            const auto from = std::max(piece, start);
            const auto to = std::min(piece + sample_piece, start + file.size);
            if (from >= to) continue;
            sample += file.has_source() ? File(file.source()).read(from - start, to - from)
                                        : file.node.data.substr(from - start, to - from);
        }
        start += file.size;
    }
    return sample;
}

// It stands for the layer in the book, with one hash of every file's stamp in place of their content. Nothing where a
// file has no stamp.
std::optional<LayerPlan> stamped_plan(const FileLayer& layer) {
    if (size_of(*layer.files) < worth_remembering) return std::nullopt;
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

void add_generated(HostTree& files, const Tree& generated) {
    for (const auto& [path, node] : generated)
        files[path] = {.node = node, .size = node.kind == Node::Kind::File ? node.data.size() : 0};
}

std::uint64_t size_of(const HostTree& files) {
    std::uint64_t size = 0;
    for (const auto& entry : files) size += entry.second.size;
    return size;
}

bool sample_shrinks(const HostTree& files) {
    // A header and its padding shrink to next to nothing, which decides the matter for small files.
    constexpr std::uint64_t tar_overhead = 768;
    constexpr double worth_compressing = 0.9;
    const auto size = size_of(files);
    const auto sample = sample_of(files, size);
    if (sample.size() < sample_piece) return true;

    HashSink deflated;
    NullSink nowhere;
    deflated_gzip(deflated, nowhere)->finish(sample);
    const auto ratio = static_cast<double>(deflated.size()) / static_cast<double>(sample.size());
    return ratio * static_cast<double>(size) <
           worth_compressing * static_cast<double>(size + files.size() * tar_overhead);
}

std::vector<HostTree> cut_into_layers(HostTree files, Reporter& reporter) {
    std::vector<HostTree> parts(1);
    if (size_of(files) <= most_bytes_in_a_layer) {
        parts[0] = std::move(files);
        return parts;
    }
    HostTree folders;
    for (std::uint64_t size = 0; !files.empty();) {
        auto entry = files.extract(files.begin());
        const auto& file = entry.mapped();
        if (file.size > largest_layer_of_ghcr) {
            reporter.warning(
                fmt::format("{} is one file of {}, and some registries, such as GHCR, take no layer over {}",
                            entry.key().absolute(), human_size(file.size), human_size(largest_layer_of_ghcr)));
        }
        if (size > 0 && file.size > 0 && size + file.size > most_bytes_in_a_layer) {
            parts.emplace_back();
            size = 0;
        }
        size += file.size;
        if (file.node.is_folder()) folders[entry.key()] = file;
        auto folder = entry.key().parent();
        while (!folder.is_root() && parts.back().try_emplace(folder, folders.at(folder)).second)
            folder = folder.parent();
        parts.back().insert(std::move(entry));
    }
    return parts;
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
    const auto kept = layer.keeps_its_bytes && inputs.scratch ? nameless_file(inputs.scratch()) : nullptr;
    layer.record = kept ? pack_files(layer, inputs.threads, *kept) : pack_files(layer, inputs.threads, nowhere);
    layer.packed = kept;
    if (stamped) inputs.book->remember(*stamped, layer.record);
}

}  // namespace cudalayer
