#include "builder/services/source/base_reader.hpp"

#include "layers/rootfs/base_scan.hpp"

namespace cudalayer {
namespace {

Digest key_of(const LibraryRules& rules, const std::set<ImagePath>& places) {
    auto text = join(rules.cuda) + "\n" + join(rules.bundled);
    for (const auto& place : places) text += "\n" + place.str();
    return Digest::of(text);
}

}  // namespace

Digest BaseReader::pin(const ImageName& name, const Platform& platform) {
    const auto image = with_context("the base " + name.str(), [&] { return images_.open(name).image(platform); });
    if (const auto& offered = image.summary.platform; offered.variant > platform.variant)
        reporter_.notice(fmt::format("the base is only for {}, so the image needs such a CPU too", offered.str()));
    return image.digest;
}

std::optional<BaseFacts> BaseReader::known_facts(const Digest& manifest, const std::set<ImagePath>& places) const {
    const auto facts = book_.base_facts(manifest, key_of(LibraryRules(catalogue_), places));
    return facts && facts->places == places ? facts : std::nullopt;
}

BaseFacts BaseReader::facts(const ImageName& name, const Digest& manifest, const std::set<ImagePath>& places) {
    if (auto known = known_facts(manifest, places)) return *known;
    const LibraryRules rules(catalogue_);
    auto facts = with_context("the base " + name.str(), [&] {
        auto& source = images_.open(name);
        const auto image = source.image(manifest);
        const LayerWalk walk{
            .job = "reading the base", .at_once = jobs_, .apply = [](Filesystem& files, std::size_t, Package& blob) {
                files.apply(blob, keep_for_scan);
            }};
        const auto& config = image.summary;
        const auto path = config.variable("PATH").empty() ? default_search_path : config.variable("PATH");
        return scan_base(
            apply_layers(source, image, walk, reporter_),
            {config.platform, path, config.variable("LD_LIBRARY_PATH"), rules.cuda, rules.bundled, places});
    });
    book_.remember(manifest, key_of(rules, places), facts);
    return facts;
}

}  // namespace cudalayer
