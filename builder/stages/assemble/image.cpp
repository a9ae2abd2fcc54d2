#include "builder/stages/assemble/image.hpp"

#include "builder/stages/assemble/clashes.hpp"
#include "builder/stages/compose/image_tree.hpp"
#include "layers/pack/packer.hpp"

namespace cudalayer {
namespace {

void report_hazards(const ImagePlan& image, Reporter& reporter) {
    for (const auto& plan : image.platforms) {
        if (plan.base_facts && plan.has_cuda())
            report_base_hazards(*plan.base_facts, image.request.config.env, reporter);
        if (plan.base_facts && image.with.contains("r") && plan.base_facts->r_libraries.empty()) {
            reporter.warning(fmt::format(
                "the base {} has no R. Debian's or Rocker's, installed in a later step, will find the package; for any "
                "other, choose a --base that has it",
                image.request.base.str()));
        }
    }
    if (!image.request.deps) reporter.notice("with --no-deps, a library may lack one that it needs; `verify` tells");
    for (const auto& note : image.notes) reporter.notice(note);
}

std::shared_ptr<const Layer> packed_config_layer(const ImagePlan& image, const PlatformPlan& plan,
                                                 const ImageTree& tree) {
    StringSink packed;
    const auto record = pack_tree(tree.config_files(Inventory::of(image, plan).text()), packed);
    const auto note = plan.has_cuda() ? std::string(config_note) + plan.cuda.str() : std::string(plain_config_note);
    return generated_layer({.platform = plan.platform,
                            .label = platform_label(image, plan, "config layer"),
                            .media_type = std::string(image.request.format->gzip_layer),
                            .history = note},
                           std::move(packed.text), record.diff_id);
}

std::shared_ptr<const Layer> config_of(const ImagePlan& image, const PlatformPlan& plan, const ImageTree& tree,
                                       const Layers& layers, Reporter& reporter) {
    std::vector<AddedLayer> added;
    for (const auto& layer : layers) {
        if (!layer->info().history.empty()) added.push_back({layer->info().record->diff_id, layer->info().history});
    }
    auto config = image_config(tree.base_config(), contents_of(image, plan), tree.site(), added, plan.created,
                               tree.overrides(), reporter);
    const auto digest = Digest::of(config);
    return generated_layer({.platform = plan.platform,
                            .label = platform_label(image, plan, "config"),
                            .media_type = std::string(image.request.format->config)},
                           std::move(config), digest);
}

StringMap manifest_annotations(const ImagePlan& image, const PlatformPlan& plan) {
    const std::string prefix = "org.opencontainers.image.";
    StringMap annotations = {{prefix + "created", plan.created}};
    if (!image.request.is_application()) {
        annotations[prefix + "title"] = "CUDA " + plan.cuda.str();
        annotations[prefix + "version"] = plan.cuda.str();
    }
    if (const auto* base = plan.base_image()) annotations[prefix + "base.digest"] = base->manifest.str();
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

ConfigSummary planned_config(const ImagePlan& image, const PlatformPlan& plan, BaseReader& bases) {
    const ImageTree tree(image, plan, bases);
    Reporter silent;
    return ConfigSummary::parse(image_config(tree.base_config(), planned_contents(image, plan), tree.site(), {},
                                             plan.created, tree.overrides(), silent));
}

Image assemble(const LockedImage& locked, const LayerSources& sources, Reporter& reporter) {
    const auto& planned = locked.plan();
    report_hazards(planned, reporter);
    Image image;
    Manifest index{std::string(planned.request.format->index)};
    for (const auto& plan : planned.platforms) {
        const ImageTree tree(planned, plan, sources.bases);
        auto layers =
            planned_layers(planned, plan, sources, Records::Trusted, packed_config_layer(planned, plan, tree));
        report_clashes(planned, plan, tree.site(), sources.book, reporter);
        layers.push_back(config_of(planned, plan, tree, layers, reporter));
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
