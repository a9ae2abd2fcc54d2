#include "builder/stages/audit/summary.hpp"

#include "builder/services/store/packages.hpp"

namespace cudalayer {
namespace {

StringMap versions_of(const ImageSummary& image) {
    StringMap versions;
    for (const auto& layer : image.layers) {
        if (!layer.component.empty()) versions[layer.component] = layer.version;
    }
    return versions;
}

void compare(std::vector<Change>& changes, const std::string& kind, StringMap before, StringMap after) {
    for (const auto& each : before) after.emplace(each.first, "");
    for (const auto& [name, value] : after) {
        if (before[name] != value) changes.push_back({kind, name, before[name], value});
    }
}

// Our config layer is a gzip of stored blocks, which no other tool would write.
bool was_compressed_again(Source& source, const SourceImage& image) {
    const auto ours = std::string(gzip_header) + '\0';
    const auto& blob = image.manifest.layers[ImageSummary(image).config_layer.value()].blob;
    std::string start;
    read_package([&] { return source.blob(blob); }, [&](Package& layer) { start = layer.read(0, ours.size()); });
    return start != ours;
}

}  // namespace

ImageSummary::ImageSummary(const SourceImage& image)
    : digest(image.digest),
      platform(image.summary.platform),
      cuda(image.summary.variable("CUDA_VERSION")),
      env(image.summary.env) {
    for (std::size_t i = 0; i < image.manifest.layers.size(); ++i) {
        const auto& made_by = image.summary.made_by[i];
        const bool ours = made_by.starts_with(history_prefix);
        auto& layer = layers.emplace_back(Layer{image.manifest.layers[i].blob, image.summary.diff_ids[i]});
        layer.note = ours ? made_by.substr(history_prefix.size()) : join(split(made_by, " \t\n"), " ");
        const auto [name, version] = split_once(layer.note, " ");
        if (ours && layer.note.starts_with(plain_config_note)) {
            if (layer.note.starts_with(config_note)) cuda = layer.note.substr(config_note.size());
            config_layer = i;
        } else if (ours && Version::try_parse(version)) {
            layer.component = name;
            layer.version = version;
        }
    }
    if (const auto version = Version::try_parse(cuda)) driver = oldest_driver(version->part(0));
    // --env may have raised it.
    const auto required = Version::try_parse(
        split_once(split_once(image.summary.variable("NVIDIA_REQUIRE_CUDA"), "cuda>=").second, " ").first);
    if (required && required->part(1) > 0) driver = "for CUDA " + required->series();
}

std::uint64_t ImageSummary::size() const {
    std::uint64_t total = 0;
    for (const auto& layer : layers) total += layer.blob.size;
    return total;
}

std::string config_layer_file(Source& source, const SourceImage& image, const ImagePath& path) {
    const auto index = ImageSummary(image).config_layer;
    std::string text;
    const auto find_file = [&](Package& layer) {
        for (ArchiveReader reader(layer); const auto entry = reader.next();) {
            if (entry->path == path) text = reader.read();
        }
    };
    if (index) read_package([&] { return source.blob(image.manifest.layers[*index].blob); }, find_file);
    return text;
}

std::optional<Inventory> read_inventory(Source& source, const SourceImage& image) {
    const auto text = config_layer_file(source, image, Inventory::file);
    if (text.empty()) return std::nullopt;
    std::vector<LayerRecord> layers;
    for (std::size_t i = 0; i < image.manifest.layers.size(); ++i)
        layers.push_back({image.manifest.layers[i].blob, image.summary.diff_ids[i]});
    if (was_compressed_again(source, image)) layers.clear();
    return Inventory::parse(text, layers);
}

ImageSummary summary_with_packages(Source& source, const SourceImage& image) {
    ImageSummary summary(image);
    for (const auto& wheel : read_inventory(source, image).value_or(Inventory()).packages) {
        const auto name = WheelName::parse(wheel.file);
        summary.packages[name.project] = name.version.str();
    }
    return summary;
}

ImageDiff::ImageDiff(const ImageSummary& before, const ImageSummary& after) {
    compare(changes, "cuda", {{"CUDA", before.cuda}}, {{"CUDA", after.cuda}});
    compare(changes, "component", versions_of(before), versions_of(after));
    compare(changes, "package", before.packages, after.packages);
    compare(changes, "env", before.env, after.env);
    std::set<Digest> held;
    for (const auto& layer : before.layers) held.insert(layer.blob.digest);
    bool same_so_far = true;
    for (std::size_t i = 0; i < after.layers.size(); ++i) {
        const auto& layer = after.layers[i];
        same_so_far = same_so_far && i < before.layers.size() && before.layers[i].diff_id == layer.diff_id;
        if (same_so_far) continue;
        pull_unpacked += layer.blob.size;
        if (!held.insert(layer.blob.digest).second) continue;
        pull += layer.blob.size;
        new_layers.push_back(layer);
    }
}

}  // namespace cudalayer
