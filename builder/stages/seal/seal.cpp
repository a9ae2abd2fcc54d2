#include "builder/stages/seal/seal.hpp"

#include "layers/pack/path_owners.hpp"
#include "layers/toolkit/toolkit_tree.hpp"

namespace cudalayer {
namespace {

void recall_record(ImagePlan& image, const Digest& key, const std::string& label, const LayerRecord& record,
                   bool is_zstd) {
    if (const auto locked = image.known.record(key)) check_record(label, *locked, record, is_zstd, image.is_from_lock);
    image.known.records[key] = record;
    image.known.edited.erase(key);
}

// A record serves only together with the facts of its wheels.
void recall_layer(ImagePlan& image, const PlannedLayer& layer, const RecordBook& book) {
    bool has_facts = true;
    for (const auto& part : layer.plan.parts) {
        if (part.is_driver_stub()) continue;
        if (const auto facts = book.facts(part.wheel)) image.known.learn(part.wheel.sha256, *facts);
        has_facts = has_facts && image.known.facts(part.wheel) != nullptr;
    }
    if (const auto record = has_facts ? book.record(layer.plan) : std::nullopt)
        recall_record(image, layer.plan.key(), layer.label(), *record, layer.plan.compression.is_zstd());
}

// As far as the wheels' members are known.
void check_paths(const PlatformPlan& plan, const Findings& known) {
    PathOwners owners;
    for (const auto& layer : plan.layers) {
        for (const auto& part : layer.plan.parts) {
            const auto* scheme = std::get_if<ToolkitTree>(&part.scheme);
            const auto* facts = known.facts(part.wheel);
            if (scheme == nullptr || facts == nullptr || facts->members.empty()) continue;
            const auto placement =
                with_context(part.wheel.file, [&] { return place_in_toolkit(facts->members, *scheme, part.exclude); });
            std::vector<ImagePath> paths;
            paths.reserve(placement.entries.size());
            for (const auto& entry : placement.entries) paths.push_back(entry.path);
            owners.claim(part.wheel.file, paths);
        }
    }
}

void check_plan(ImagePlan& image) {
    for (auto& plan : image.platforms) {
        check_paths(plan, image.known);
        fit_base(plan, image.request.base);
    }
}

// One bad wheel ends the packing of all. So that one error can name every culprit, those with no record are read here.
void check_every_package(const ImagePlan& image, const LayerSources& sources) {
    std::vector<const Part*> parts;
    for (const auto& plan : image.platforms) {
        for (const auto& layer : plan.package_layers) {
            if (layer.is_bytecode() || image.known.record(layer.plan.key()) || sources.book.record(layer.plan))
                continue;
            for (const auto& part : layer.plan.parts) parts.push_back(&part);
        }
    }
    parallel_for_all(parts.size(), sources.jobs, [&](std::size_t i) {
        const auto& part = *parts[i];
        read_package(
            [&] { return sources.wheels.open(part.wheel); },
            [&](Package& wheel) { check_installable(Zip(wheel), part.wheel, std::get<VenvInstall>(part.scheme)); });
    });
}

void take_in(ImagePlan& image, const Digest& key, const Written& written) {
    image.known.records[key] = written.record;
    image.known.edited.erase(key);
    for (const auto& [wheel, facts] : written.wheels) image.known.learn(wheel, facts);
    for (auto& plan : image.platforms) {
        auto& base = plan.base;
        if (base.minimal && base.minimal->key() == key && !base.facts) base.facts = written.base_facts;
    }
}

}  // namespace

ImagePlan recall(ImagePlan plan, const RecordBook& book) {
    for (auto& platform : plan.platforms) {
        auto& base = platform.base;
        if (const auto minimal = base.minimal ? book.minimal(*base.minimal) : std::nullopt) {
            recall_record(plan, base.minimal->key(), "the minimal base", minimal->record, false);
            if (!base.facts) base.facts = minimal->facts;
        }
        for (const auto& layer : platform.layers) recall_layer(plan, layer, book);
        for (const auto& layer : platform.package_layers) {
            if (const auto record = book.record(layer.plan))
                recall_record(plan, layer.plan.key(), layer.name, *record, layer.plan.compression.is_zstd());
        }
    }
    check_plan(plan);
    return plan;
}

LockedImage seal(ImagePlan plan, const LayerSources& sources, LayerMaker& maker, Records records) {
    if (records == Records::Trusted) plan = recall(std::move(plan), sources.book);
    Layers layers;
    for (const auto& platform : plan.platforms) {
        for (auto& layer : planned_layers(plan, platform, sources, records)) layers.push_back(std::move(layer));
    }
    std::vector<std::optional<Written>> written;
    try {
        written = maker.make(layers);
    } catch (const Error& error) {
        if (error.kind() == Error::Kind::Damaged || error.kind() == Error::Kind::Unfit)
            check_every_package(plan, sources);
        throw;
    }
    for (std::size_t i = 0; i < layers.size(); ++i) {
        const auto& key = layers[i]->info().key;
        if (key && written[i]) take_in(plan, *key, *written[i]);
    }
    complete_facts(plan, sources.wheels, sources.book, sources.jobs);
    check_plan(plan);
    return LockedImage(std::move(plan));
}

void complete_facts(ImagePlan& plan, Packages& wheels, RecordBook& book, std::size_t jobs) {
    if (!needs_members(plan.with)) return;
    std::mutex mutex;
    std::vector<Fetch> fetches;
    const auto read_facts = [&](const Pin& wheel) {
        const auto package = wheels.open(wheel);
        WheelFacts facts;
        package->use([&] { facts = WheelFacts::of(Zip(*package)); });
        book.remember(wheel, facts);
        const std::lock_guard lock(mutex);
        plan.known.learn(wheel.sha256, facts);
    };
    for (const auto& platform : plan.platforms) {
        for (const auto& [part, facts] : known_parts(plan, platform)) {
            if (part.is_driver_stub() || !facts.members.empty()) continue;
            const auto wheel = part.wheel;
            if (const auto known = book.facts(wheel); known && !known->members.empty()) {
                plan.known.learn(wheel.sha256, *known);
            } else {
                fetches.push_back(
                    {wheel.size, [&, wheel] { wheels.locate(wheel); }, [&, wheel] { read_facts(wheel); }});
            }
        }
    }
    fetch_all(std::move(fetches), jobs);
}

}  // namespace cudalayer
