#include "builder/resolve/base.hpp"

#include "builder/resolve/records.hpp"
#include "builder/source/source.hpp"
#include "builder/spec/library_rules.hpp"
#include "layers/base/json.hpp"
#include "layers/rootfs/base_scan.hpp"

namespace cudalayer {
namespace {

Filesystem read_layers(Services& services, Source& source, const SourceImage& image) {
    const auto& layers = image.manifest.layers;
    const std::string job = "reading the base";
    std::uint64_t total = 0;
    std::uint64_t done = 0;
    for (const auto& layer : layers) total += layer.blob.size;

    // Layers apply in order, so only their downloads overlap.
    std::vector<std::unique_ptr<Package>> packages;
    Filesystem files;
    for (std::size_t i = 0; i < layers.size(); ++i) {
        while (packages.size() < std::min(layers.size(), i + services.jobs))
            packages.push_back(source.blob(layers[packages.size()].blob));
        services.reporter.progress(job, done, total);
        packages[i]->use([&] { files.apply(*packages[i], keep_for_scan); });
        packages[i].reset();
        done += layers[i].blob.size;
    }
    services.reporter.finished(job);
    return files;
}

}  // namespace

LockedBase resolve_base(Services& services, const ImageName& name, const Platform& platform, bool scan) {
    LockedBase base;
    if (name.kind == ImageName::Kind::Minimal) {
        base.packages = services.catalogue.minimal(platform).packages;
        recall_minimal(services, base);
    }
    if (name.is_built_in()) return base;
    with_context("the base " + name.str(), [&] {
        const auto source = Source::open(name, services.store, services.client);
        const auto image = source->image(platform);
        if (image.summary.platform.variant > platform.variant) {
            services.reporter.notice(fmt::format("the base is only for {}, so the image needs such a CPU too",
                                                 image.summary.platform.str()));
        }
        const LibraryRules rules(services.catalogue);
        const auto path = image.summary.variable("PATH");
        const ScanOptions options{platform, path.empty() ? default_search_path : path,
                                  image.summary.variable("LD_LIBRARY_PATH"), rules.cuda, rules.bundled};
        const auto note = fmt::format("{}-{}-{}", image.digest.hex(), scan_version,
                                      Digest::of(join(rules.cuda) + join(rules.bundled)).brief());
        base.digest = image.digest;
        if (const auto kept = services.store.load(Note::Facts, note)) {
            base.facts = parse_json(*kept).get<BaseFacts>();
        } else if (scan) {
            base.facts = scan_base(refetching_damaged([&] { return read_layers(services, *source, image); }), options);
            services.store.save(Note::Facts, note, pretty(*base.facts));
        }
    });
    return base;
}

void check_base_suits(const Catalogue& catalogue, const ImageName& name, LockedPlatform& locked) {
    if (!locked.base.facts) return;
    auto& facts = *locked.base.facts;
    std::uint64_t glibc = 0;
    Strings needed = {"libgcc_s.so.1", "libstdc++.so.6"};
    for (const auto& layer : locked.layers) {
        glibc = std::max(glibc, WheelName::parse(layer.wheel.file).glibc_level(locked.platform).value_or(0));
        if (const auto* component = catalogue.find(layer.recipe.component)) {
            needed.insert(needed.end(), component->system.begin(), component->system.end());
        }
    }
    facts.mend_libraries(needed, locked.platform);
    with_context("the base " + name.str(), [&] { check_base(facts, locked.platform, glibc, needed); });
}

}  // namespace cudalayer
