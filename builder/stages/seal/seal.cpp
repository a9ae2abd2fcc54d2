#include "builder/stages/seal/seal.hpp"

#include "builder/stages/compose/image_tree.hpp"

namespace cudalayer {
namespace {

void recall_record(ImagePlan& image, const Digest& key, const std::string& label, const LayerRecord& record,
                   bool is_zstd) {
    if (const auto locked = image.known.record(key)) check_record(label, *locked, record, is_zstd, image.is_from_lock);
    image.known.records[key] = record;
    image.known.edited.erase(key);
}

// A record serves only together with the facts of its wheels.
std::optional<LayerRecord> recall_wheels(ImagePlan& image, const LayerPlan& layer, const RecordBook& book) {
    bool has_facts = true;
    for (const auto& part : layer.parts) {
        if (!part.has_facts()) continue;
        if (const auto facts = book.facts(part.wheel)) image.known.learn(part.wheel.sha256, *facts);
        has_facts = has_facts && image.known.facts(part.wheel) != nullptr;
    }
    return has_facts ? book.record(layer) : std::nullopt;
}

void check_components(const ImagePlan& image) {
    for (const auto& plan : image.platforms) {
        PathTree paths;
        claim_components(plan, image.known, paths);
    }
}

// One bad wheel ends the packing of all. So that one error can name every culprit, those with no record are read here.
void check_every_package(const ImagePlan& image, const LayerSources& sources) {
    std::vector<const Part*> parts;
    for (const auto& plan : image.platforms) {
        for (const auto& layer : plan.layers_of(Role::Packages)) {
            const auto& wheels = *layer.wheels();
            if (image.known.record(wheels.key()) || sources.book.record(wheels)) continue;
            for (const auto& part : wheels.parts) parts.push_back(&part);
        }
    }
    parallel_for_all(parts.size(), sources.jobs, [&](std::size_t i) {
        const auto& part = *parts[i];
        read_package([&] { return sources.wheels.open(part.wheel); },
                     [&](Package& wheel) { installed_files(Zip(wheel), part); });
    });
}

std::vector<std::optional<Written>> make_layers(const ImagePlan& image, const Layers& layers,
                                                const LayerSources& sources, LayerMaker& maker) try {
    try {
        return maker.make(layers);
    } catch (const Error& error) {
        if (error.kind() == Error::Kind::Damaged || error.kind() == Error::Kind::Unfit)
            check_every_package(image, sources);
        throw;
    }
} catch (Error& error) {
    const auto has_unhashed = [](const PlatformPlan& plan) { return !plan.lookups.unhashed.empty(); };
    if (error.kind() == Error::Kind::Damaged && std::ranges::any_of(image.platforms, has_unhashed))
        error.set_hint(
            "if a file that came with no hash was replaced on purpose, `cudalayer lock --repack` pins the new one");
    throw;
}

void take_in(ImagePlan& image, const Digest& key, const Written& written) {
    image.known.records[key] = written.record;
    image.known.edited.erase(key);
    for (const auto& [wheel, facts] : written.wheels) image.known.learn(wheel, facts);
}

// A lock and an inventory keep only those of the base's paths that the image depends on.
void trim_base_facts(ImagePlan& image, BaseReader& bases) {
    for (auto& plan : image.platforms) {
        if (!plan.base_facts) continue;
        const auto answers = std::make_shared<KnownPaths>(ImageTree(image, plan, bases).base_answers());
        bases.remember_excerpt(plan, *answers);
        plan.base_facts->paths = answers;
    }
}

}  // namespace

ImagePlan recall(ImagePlan plan, const RecordBook& book) {
    for (const auto& platform : plan.platforms) {
        for (const auto& layer : platform.layers) {
            const auto* wheels = layer.wheels();
            const auto* minimal = std::get_if<MinimalPlan>(&layer.content);
            const auto record = wheels != nullptr    ? recall_wheels(plan, *wheels, book)
                                : minimal != nullptr ? book.record(*minimal)
                                                     : std::nullopt;
            if (record)
                recall_record(plan, layer.key().value(), layer.label(), *record,
                              wheels != nullptr && wheels->compression.is_zstd());
        }
    }
    check_components(plan);
    return plan;
}

LockedImage seal(ImagePlan plan, const LayerSources& sources, LayerMaker& maker, Records records) {
    if (records == Records::Trusted) plan = recall(std::move(plan), sources.book);
    Layers layers;
    for (const auto& platform : plan.platforms) {
        for (auto& layer : planned_layers(plan, platform, sources, records)) layers.push_back(std::move(layer));
    }
    const auto written = make_layers(plan, layers, sources, maker);
    for (std::size_t i = 0; i < layers.size(); ++i) {
        const auto& key = layers[i]->info().key;
        if (key && written[i]) take_in(plan, *key, *written[i]);
    }
    if (needs_members(plan.with)) learn_members(plan, sources.for_reading());
    check_components(plan);
    trim_base_facts(plan, sources.bases);
    return LockedImage(std::move(plan));
}

}  // namespace cudalayer
