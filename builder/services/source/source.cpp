#include "builder/services/source/source.hpp"

#include <deque>

#include "builder/services/store/packages.hpp"

namespace cudalayer {
namespace {

std::vector<Descriptor> runnable(const Manifest& index) {
    auto entries = index.manifests;
    std::erase_if(entries, [](const Descriptor& entry) { return entry.platform && entry.platform->os == "unknown"; });
    return entries;
}

}  // namespace

Source& Sources::open(const ImageName& name) {
    if (name.is_built_in()) throw Error("'{}' is a base to build on, not an image", name.str()).usage();
    auto& source = opened_[name.str()];
    if (source) return *source;
    if (name.kind != ImageName::Kind::Registry) return *(source = open_local_source(name, store_));

    const auto [registry, rest] = split_once(name.where, "/");
    const auto where = registry == "docker.io" && !mirror_.empty() ? mirror_ + "/" + rest : name.where;
    return *(source = open_registry_source(Reference::parse(where), store_, client_));
}

void Sources::use_mirror(const Sourced& url) {
    const auto parts = split(contains(url.value, "://") ? split_once(url.value, "://").second : url.value, "/");
    mirror_ = join(parts, "/");
    if (mirror_.ends_with("/v2")) mirror_.resize(mirror_.size() - 3);
    if (parts.empty()) return;
    if (contains(mirror_, '@'))
        throw Error("{} takes no login", url.source).hint("use `docker login` for that host").usage();
    if (with_context(url.source, [&] { return Reference::parse(mirror_ + "/a"); }).registry !=
        canonical_registry(parts[0]))
        throw Error("{}: '{}' is not a registry's host", url.source, parts[0]).usage();
}

Filesystem apply_layers(Source& source, const SourceImage& image, const LayerWalk& walk, Reporter& reporter) {
    const auto& layers = image.manifest.layers;
    std::uint64_t total = 0;
    for (const auto& layer : layers) total += layer.blob.size;
    return refetching_damaged([&] {
        Filesystem files;
        std::deque<std::unique_ptr<Package>> opened;
        std::uint64_t done = 0;
        for (std::size_t i = 0; i < layers.size(); ++i) {
            while (opened.size() < walk.at_once && i + opened.size() < layers.size()) {
                const auto& next = layers[i + opened.size()].blob;
                opened.push_back(walk.fresh ? source.fresh_blob(next) : source.blob(next));
            }
            reporter.progress(walk.job, done, total);
            auto& blob = *opened.front();
            with_context(fmt::format("layer {}", i + 1), [&] { blob.use([&] { walk.apply(files, i, blob); }); });
            opened.pop_front();
            done += layers[i].blob.size;
        }
        reporter.finished(walk.job);
        return files;
    });
}

SourceImage Source::read(const Document& document) {
    SourceImage image{document.digest(), Manifest::parse(document)};
    if (image.manifest.is_index()) throw Error("it nests one index in another");
    const auto& config = image.manifest.config.blob;
    if (config.size > max_config_size) throw Error("its config is over the limit of {}", human_size(max_config_size));
    read_package([&] { return blob(config); }, [&](Package& bytes) { image.config = bytes.read(0, config.size); });
    image.summary = ConfigSummary::parse(image.config);
    if (image.summary.diff_ids.size() != image.manifest.layers.size()) {
        throw Error("its manifest has {} layers, but its config {}", image.manifest.layers.size(),
                    image.summary.diff_ids.size());
    }
    return image;
}

SourceImage Source::image(const Digest& manifest) { return read(this->manifest(manifest)); }

std::vector<SourceImage> Source::images() {
    const auto document = root();
    const auto top = Manifest::parse(document);
    if (!top.is_index()) return {read(document)};
    std::vector<SourceImage> images;
    for (const auto& entry : runnable(top)) images.push_back(image(entry.blob.digest));
    if (images.empty()) throw Error("its index lists no image");
    return images;
}

SourceImage Source::image(const Platform& platform) {
    const auto document = root();
    const auto top = Manifest::parse(document);
    auto entries = top.is_index() ? runnable(top) : std::vector{document.descriptor()};
    const auto variant_of = [](const Descriptor& entry) { return entry.platform ? entry.platform->variant : ""; };
    std::stable_sort(entries.begin(), entries.end(), [&](const Descriptor& a, const Descriptor& b) {
        return platform.variant.empty() ? variant_of(a) < variant_of(b) : variant_of(a) > variant_of(b);
    });
    const auto serves = [&](const Platform& offer) {
        return offer.plain() == platform.plain() && (platform.variant.empty() || offer.variant <= platform.variant);
    };
    Strings offered;
    for (const auto& entry : entries) {
        if (entry.platform && !serves(*entry.platform)) {
            offered.push_back(entry.platform->str());
            continue;
        }
        auto found = top.is_index() ? image(entry.blob.digest) : read(document);
        if (found.summary.platform.variant.empty()) found.summary.platform.variant = variant_of(entry);
        if (serves(found.summary.platform)) return found;
        offered.push_back(found.summary.platform.str());
    }
    throw Error("it is for {}, not for {}", join(offered), platform.str())
        .hint("choose another --platform, or a base that has this one, such as minimal");
}

}  // namespace cudalayer
