#include "builder/services/source/base_reader.hpp"

#include "builder/model/spec/library_rules.hpp"
#include "layers/rootfs/base_scan.hpp"

namespace cudalayer {
namespace {

Digest excerpt_key(const Digest& scan_key) { return Digest::of(scan_key.hex() + " excerpt"); }

}  // namespace

MinimalBase unpack_minimal_base(const MinimalPlan& plan, Packages& mirror) {
    MinimalBase base(plan);
    for (const auto& pin : plan.packages) {
        read_package([&] { return mirror.open(pin); },
                     [&](Package& package) {
                         package.confirm();
                         base.add_package(pin, package);
                     });
    }
    return base;
}

std::optional<PlannedLayer> BaseReader::pin(const ImageName& name, const Platform& platform) {
    if (name.kind == ImageName::Kind::Scratch) return std::nullopt;
    if (name.kind == ImageName::Kind::Minimal) {
        const auto spec = catalogue_.minimal(platform);
        // NVIDIA's toolkit mounts its sockets under one of these, and nvidia-smi looks under the other.
        return PlannedLayer{Role::Base, MinimalPlan{spec.packages, {{"var/run", "/run"}}, spec.timestamp}};
    }
    const auto image = with_context("the base " + name.str(), [&] { return images_.open(name).image(platform); });
    if (const auto& offered = image.summary.platform; offered.variant > platform.variant)
        reporter_.notice(fmt::format("the base is only for {}, so the image needs such a CPU too", offered.str()));
    return PlannedLayer{Role::Base, BaseImage{image.digest}};
}

std::size_t BaseReader::layer_count(const ImageName& name, const PlatformPlan& plan) {
    if (const auto* base = plan.base_image()) return images_.open(name).image(base->manifest).manifest.layers.size();
    return plan.minimal_base() != nullptr ? 1 : 0;
}

std::string BaseReader::config(const ImageName& name, const PlatformPlan& plan) {
    if (const auto* base = plan.base_image())
        return with_context("the base " + name.str(), [&] { return images_.open(name).image(base->manifest).config; });
    return plan.minimal_base() != nullptr ? R"({"config": {"Cmd": ["/bin/sh"]}})" : "{}";
}

// The scan of another image also depends on which libraries it is told to look for.
Digest BaseReader::scan_key(const PlatformPlan& plan) const {
    auto id = plan.base_id().value();
    if (plan.minimal_base() != nullptr) return id;
    const LibraryRules rules(catalogue_);
    return Digest::of(id.hex() + join(rules.cuda) + "\n" + join(rules.bundled));
}

std::optional<BaseFacts> BaseReader::known_facts(const PlatformPlan& plan) const {
    const auto key = scan_key(plan);
    if (scanned_.contains(key)) return scanned_.at(key);
    if (auto excerpt = book_.base_facts(excerpt_key(key))) return excerpt;
    const auto cached = book_.base_facts(key);
    return cached ? cached : book_.adopted_base_facts(plan.base_id().value());
}

void BaseReader::remember_excerpt(const PlatformPlan& plan, const KnownPaths& asked) {
    if (plan.base_image() == nullptr) return;
    const auto key = scan_key(plan);
    if (!scanned_.contains(key) || !scanned_.at(key).paths->is_whole) return;

    // The answers are taken from the scan, since those in `asked` may be an old lock's.
    auto facts = scanned_.at(key);
    BasePaths whole(facts.paths, {});
    for (const auto& entry : asked.nodes) whole.node(entry.first);
    for (const auto& path : asked.absent) whole.node(path);
    for (const auto& entry : asked.texts) whole.text(entry.first);
    facts.paths = std::make_shared<KnownPaths>(whole.answers());
    book_.remember_base(excerpt_key(key), facts);
}

BaseFacts BaseReader::facts(const ImageName& name, const PlatformPlan& plan) {
    const auto known = known_facts(plan);
    return scanned_[scan_key(plan)] = known ? *known : scan(name, plan);
}

BasePaths BaseReader::paths(const ImageName& name, const PlatformPlan& plan) {
    const auto read_whole = [this, &name, &plan] {
        const auto key = scan_key(plan);
        if (scanned_.contains(key) && scanned_.at(key).paths->is_whole) return scanned_.at(key).paths;
        const auto cached = book_.base_facts(key);
        return (scanned_[key] = cached ? *cached : scan(name, plan)).paths;
    };
    if (plan.base_facts) return {plan.base_facts->paths, read_whole};
    return {std::make_shared<KnownPaths>(KnownPaths{.is_whole = !plan.base_id()}), read_whole};
}

Filesystem BaseReader::unpack(const ImageName& name, const PlatformPlan& plan, const Keep& keep) {
    if (const auto* minimal = plan.minimal_base())
        return Filesystem(unpack_minimal_base(*minimal, *debian_(minimal->timestamp)).files());
    const auto apply = [&](Filesystem& files, std::size_t layer, Package& blob) {
        files.apply(
            blob, [&](const ArchiveReader::Entry& entry, ArchiveReader& reader) { return keep(layer, entry, reader); });
    };
    return with_context("the base " + name.str(), [&] {
        auto& source = images_.open(name);
        const LayerWalk walk{.job = "reading the base", .at_once = jobs_, .apply = apply};
        return apply_layers(source, source.image(plan.base_image()->manifest), walk, reporter_);
    });
}

BaseFacts BaseReader::scan(const ImageName& name, const PlatformPlan& plan) {
    BaseFacts facts;
    if (const auto* minimal = plan.minimal_base()) {
        facts = unpack_minimal_base(*minimal, *debian_(minimal->timestamp)).facts(plan.platform);
    } else {
        const auto files = unpack(
            name, plan, [](std::size_t, const auto& entry, auto& reader) { return keep_for_scan(entry, reader); });
        const LibraryRules rules(catalogue_);
        const auto summary = ConfigSummary::parse(config(name, plan));
        facts = scan_base(
            files, {.platform = summary.platform,
                    .search_path = summary.variable("PATH").empty() ? default_search_path : summary.variable("PATH"),
                    .library_path = summary.variable("LD_LIBRARY_PATH"),
                    .cuda_libraries = rules.cuda,
                    .bundled = rules.bundled});
    }
    book_.remember_base(scan_key(plan), facts);
    return facts;
}

BaseReader::Texts BaseReader::read_files(const ImageName& name, const PlatformPlan& plan,
                                         const std::set<ImagePath>& paths, std::uint64_t limit) {
    auto wanted = plan.base_id().value().hex();
    for (const auto& path : paths) wanted += path.absolute() + '\0';
    if (auto known = book_.base_files(Digest::of(wanted))) return *known;

    // A hard link may have its content under any name, so a first pass finds where each content lies.
    const auto listed = unpack(name, plan, [](std::size_t, const auto&, auto&) { return std::string(); });
    std::set<Filesystem::Location> locations;
    std::uint64_t size = 0;
    for (const auto& path : paths) {
        const auto& location = listed.entries().at(path)->location;
        locations.insert(location);
        size += location.size;
    }
    if (size > limit)
        throw Error("the base has {} of files there, which is over the limit of {}", human_size(size),
                    human_size(limit))
            .hint("name a smaller folder, or one that the base lacks")
            .usage();

    const auto files = unpack(name, plan, [&](std::size_t layer, const auto& entry, auto& reader) {
        return locations.contains({layer, entry.offset, entry.size}) ? reader.read() : "";
    });
    Texts texts;
    for (const auto& path : paths) texts[path] = files.entries().at(path)->data;
    book_.remember_base_files(Digest::of(wanted), texts);
    return texts;
}

}  // namespace cudalayer
