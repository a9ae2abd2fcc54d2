#include "builder/stages/assemble/image.hpp"

#include "builder/stages/assemble/clashes.hpp"
#include "layers/config/config_layer.hpp"
#include "layers/pack/packer.hpp"

namespace cudalayer {
namespace {

void report_hazards(const ImagePlan& image, Reporter& reporter) {
    for (const auto& plan : image.platforms) {
        if (plan.base.facts && !plan.layers.empty())
            report_base_hazards(*plan.base.facts, image.request.config.env, reporter);
        if (plan.base.facts && image.with.contains("r") && plan.base.facts->r_libraries.empty()) {
            reporter.warning(fmt::format(
                "the base {} has no R. Debian's or Rocker's, installed in a later step, will find the package; for any "
                "other, choose a --base that has it",
                image.request.base.str()));
        }
    }
    if (!image.request.deps) reporter.notice("with --no-deps, a library may lack one that it needs; `verify` tells");
    for (const auto& consumer : consumers()) {
        const auto locked = image.integration_versions.find(consumer.name);
        if (locked == image.integration_versions.end() || locked->second == consumer.version) continue;
        reporter.notice(
            fmt::format("the image's digest differs from the one that this lock gave before, because {}. "
                        "CUDA's layers are the same, and `cudalayer lock` ends this note",
                        consumer.last_change));
    }
}

std::string base_config(const ImagePlan& image, const PlatformPlan& plan, ImageOpener& images) {
    if (plan.base.manifest) return images.open(image.request.base).image(*plan.base.manifest).config;
    return plan.base.minimal ? R"({"config": {"Cmd": ["/bin/sh"]}})" : "{}";
}

// Adds the config layer, and then the config itself.
void add_config(const ImagePlan& image, const PlatformPlan& plan, ImageOpener& images, Reporter& reporter,
                Layers& layers) {
    const auto& format = *image.request.format;
    const auto contents = contents_of(image, plan);
    const auto site = site_of(image, plan);
    Tree inventory;
    if (image.request.is_application()) inventory[Inventory::file] = Node::file(Inventory::of(image, plan).text());

    StringSink packed;
    const auto record = pack_tree(config_layer(contents, known_parts(image, plan), site, std::move(inventory)), packed);
    const auto note =
        contents.has_cuda() ? std::string(config_note) + contents.cuda.str() : std::string(plain_config_note);
    layers.insert(layers.end() - static_cast<std::ptrdiff_t>(layers_above_config(plan)),
                  generated_layer({.platform = plan.platform,
                                   .label = platform_label(image, plan, "config layer"),
                                   .media_type = std::string(format.gzip_layer),
                                   .history = note},
                                  std::move(packed.text), record.diff_id));

    std::vector<AddedLayer> added;
    for (const auto& layer : layers) {
        if (!layer->info().history.empty()) added.push_back({layer->info().record->diff_id, layer->info().history});
    }
    auto config = image_config(base_config(image, plan, images), contents, site, added, plan.created,
                               image.request.config, reporter);
    const auto digest = Digest::of(config);
    layers.push_back(generated_layer({.platform = plan.platform,
                                      .label = platform_label(image, plan, "config"),
                                      .media_type = std::string(format.config)},
                                     std::move(config), digest));
}

StringMap manifest_annotations(const ImagePlan& image, const PlatformPlan& plan) {
    const std::string prefix = "org.opencontainers.image.";
    StringMap annotations = {{prefix + "created", plan.created}};
    if (!image.request.is_application()) {
        annotations[prefix + "title"] = "CUDA " + plan.cuda.str();
        annotations[prefix + "version"] = plan.cuda.str();
    }
    if (plan.base.manifest) annotations[prefix + "base.digest"] = plan.base.manifest->str();
    // A path would differ between machines.
    const auto& base = image.request.base;
    if (base.kind == ImageName::Kind::Registry) annotations[prefix + "base.name"] = base.where;
    return annotations;
}

Document manifest_of(const ImagePlan& image, const PlatformPlan& plan, const Layers& layers_and_config) {
    const auto& format = *image.request.format;
    const bool has_annotations = &format == &oci_format;
    Manifest manifest{std::string(format.manifest)};
    for (const auto& layer : layers_and_config) {
        const auto& info = layer->info();
        manifest.layers.push_back(
            {info.media_type, info.record->blob, has_annotations ? info.annotations : StringMap()});
    }
    manifest.config = manifest.layers.back();
    manifest.layers.pop_back();
    if (has_annotations) manifest.annotations = manifest_annotations(image, plan);
    return manifest.document();
}

}  // namespace

ConfigSummary planned_config(const ImagePlan& image, const PlatformPlan& plan, ImageOpener& images) {
    Contents contents{.cuda = plan.cuda, .platform = plan.platform, .with = image.with};
    for (const auto& layer : plan.layers) contents.components.push_back({.name = layer.component});
    Reporter silent;
    return ConfigSummary::parse(image_config(base_config(image, plan, images), contents, site_of(image, plan), {},
                                             plan.created, image.request.config, silent));
}

Image assemble(const LockedImage& locked, const LayerSources& sources, Reporter& reporter) {
    const auto& planned = locked.plan();
    report_hazards(planned, reporter);
    Image image;
    Manifest index{std::string(planned.request.format->index)};
    for (const auto& plan : planned.platforms) {
        auto layers = planned_layers(planned, plan, sources, Records::Trusted);
        report_clashes(planned, plan, sources.book, reporter);
        add_config(planned, plan, sources.images, reporter, layers);
        image.layers.insert(image.layers.end(), layers.begin(), layers.end());
        const auto& manifest = image.manifests.children.emplace_back(manifest_of(planned, plan, layers));
        index.manifests.emplace_back(manifest.descriptor()).platform = plan.platform;
    }
    // Some registries take no index, so one platform is a plain manifest.
    if (planned.platforms.size() == 1) {
        image.manifests = {Document(image.manifests.children[0])};
    } else {
        image.manifests.root = index.document();
    }
    return image;
}

}  // namespace cudalayer
