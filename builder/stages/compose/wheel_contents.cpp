#include "builder/stages/compose/wheel_contents.hpp"

namespace cudalayer {
namespace {

Fetch fetch_of(const Pin& pin, Packages& wheels, std::function<void(const Zip&)> read) {
    const auto run = [&wheels, pin, read = std::move(read)] {
        const auto package = wheels.open(pin);
        package->use([&] { read(Zip(*package)); });
    };
    return {.size = pin.size, .locate = [&wheels, pin] { wheels.locate(pin); }, .run = run};
}

}  // namespace

void learn_members(ImagePlan& image, const WheelSources& sources) {
    const auto lists_members = [](const auto& facts) { return facts && !facts->members.empty(); };
    std::vector<Pin> unread;
    for (const auto& plan : image.platforms) {
        for (const auto& layer : plan.components()) {
            const auto& wheel = layer.part().wheel;
            if (!layer.part().has_facts() || lists_members(image.known.facts(wheel))) continue;
            const auto cached = sources.book.facts(wheel);
            lists_members(cached) ? image.known.learn(wheel.sha256, cached.value()) : unread.push_back(wheel);
        }
    }

    std::vector<WheelFacts> facts(unread.size());
    std::vector<Fetch> fetches;
    fetches.reserve(unread.size());
    for (std::size_t i = 0; i < unread.size(); ++i)
        fetches.push_back(
            fetch_of(unread[i], sources.wheels, [&facts, i](const Zip& wheel) { facts[i] = WheelFacts::of(wheel); }));
    fetch_all(std::move(fetches), sources.jobs);
    for (std::size_t i = 0; i < unread.size(); ++i) {
        sources.book.remember(unread[i], facts[i]);
        image.known.learn(unread[i].sha256, facts[i]);
    }
}

std::vector<InstalledFiles> files_of_packages(const std::vector<Part>& parts, const WheelSources& sources) {
    std::vector<InstalledFiles> files(parts.size());
    std::vector<std::size_t> unread;
    std::vector<Fetch> fetches;
    for (std::size_t i = 0; i < parts.size(); ++i) {
        files[i] = sources.book.installed_files(parts[i]);
        if (!files[i].empty()) continue;
        unread.push_back(i);
        fetches.push_back(fetch_of(parts[i].wheel, sources.wheels,
                                   [&, i](const Zip& wheel) { files[i] = installed_files(wheel, parts[i]); }));
    }
    fetch_all(std::move(fetches), sources.jobs);
    for (const auto i : unread) sources.book.remember(parts[i], files[i]);
    return files;
}

void claim_components(const PlatformPlan& plan, const Findings& known, PathTree& paths) {
    for (const auto& layer : plan.components()) {
        const auto& part = layer.part();
        const auto* facts = known.facts(part.wheel);
        if (part.is_driver_stub()) paths.claim_alone(layer.label(), cuda_root / driver_stub_path);
        if (!part.has_facts() || facts == nullptr || facts->members.empty()) continue;
        const auto placement = with_context(part.wheel.file, [&] {
            return place_members(facts->members, std::get<ToolkitTree>(part.scheme), part.exclude);
        });
        for (const auto& entry : placement.entries) {
            paths.claim_alone(part.wheel.file, placement.root / entry.path);
            if (entry.node.is_link()) paths.set_link(placement.root / entry.path, entry.node.data);
        }
    }
}

}  // namespace cudalayer
