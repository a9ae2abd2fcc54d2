#include "builder/pipeline/pipeline.hpp"

#include "builder/pipeline/stack.hpp"

namespace cudalayer {
namespace {

std::list<Stack> stacks_of(Services& services, LockedImage& image, bool repack) {
    std::list<Stack> stacks;
    for (auto& locked : image.platforms) stacks.emplace_back(services, image, locked, repack).check_paths();
    return stacks;
}

// The blobs that were not seen before. A base may repeat a layer.
std::vector<Blob*> new_blobs(std::list<Stack>& stacks, std::set<Digest>& seen) {
    std::vector<Blob*> blobs;
    for (auto& stack : stacks) {
        for (auto& blob : stack.blobs()) {
            if (!blob.outcome.empty()) continue;
            blob.outcome = "reused";
            if (!blob.id || !blob.id_is_binding || seen.insert(blob.id->digest).second) blobs.push_back(&blob);
        }
    }
    return blobs;
}

std::vector<LayerReport> report(std::list<Stack>& stacks, const LockedImage& image) {
    std::vector<LayerReport> rows;
    auto locked = image.platforms.begin();
    for (auto& stack : stacks) {
        for (const auto& blob : stack.blobs()) {
            const bool made = !blob.missing.empty();
            auto& row = rows.emplace_back(LayerReport{stack.platform(), blob.label, "", blob.id,
                                                      blob.id ? blob.id->size : blob.weight, made ? blob.download : 0,
                                                      made, blob.outcome});
            for (const auto& layer : locked->layers) {
                if ((blob.label + " ").starts_with(layer.label() + " ")) row.reason = layer.reason;
            }
        }
        ++locked;
    }
    return rows;
}

Image image_of(const std::list<Stack>& stacks, const Format& format) {
    if (stacks.size() == 1) return {stacks.front().manifest()};
    Image image;
    Manifest index{std::string(format.index)};
    for (const auto& stack : stacks) {
        image.children.push_back(stack.manifest());
        index.manifests.push_back(image.children.back().descriptor());
        index.manifests.back().platform = stack.platform();
    }
    image.root = index.document();
    return image;
}

}  // namespace

BuiltImage build_image(Services& services, LockedImage& image, const Destinations& destinations, bool repack) {
    auto stacks = stacks_of(services, image, repack);
    std::set<Digest> seen;
    Delivery delivery(services, destinations);
    delivery.deliver(new_blobs(stacks, seen));
    for (auto& stack : stacks) {
        stack.check_paths();
        stack.add_config();
    }
    delivery.deliver(new_blobs(stacks, seen));

    const auto made = image_of(stacks, *image.request.format);
    for (const auto& destination : destinations) destination->stage(made);
    check_cancelled();
    for (const auto& destination : destinations) destination->commit();
    return {made.root.descriptor(), report(stacks, image)};
}

std::vector<LayerReport> plan_image(Services& services, LockedImage& image, const Destinations& destinations) {
    auto stacks = stacks_of(services, image, false);
    std::set<Digest> seen;
    Delivery(services, destinations).survey(new_blobs(stacks, seen));
    return report(stacks, image);
}

}  // namespace cudalayer
