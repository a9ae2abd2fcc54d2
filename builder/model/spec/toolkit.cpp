#include "builder/model/spec/toolkit.hpp"

#include "builder/model/spec/toml.hpp"

namespace cudalayer {

Toolkit Toolkit::parse(const std::string& file, std::string_view text) {
    const auto top = Table::parse(file, text).allow({"release", "created", "versions", "needs", "pins"});
    Toolkit toolkit{with_context(top.where("release"), [&] { return Version::parse(top.text("release")); }),
                    top.text("created")};
    if (!matches_any(toolkit.created, {"[12][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]T[0-2][0-9]:[0-5][0-9]:[0-5][0-9]Z"})) {
        throw Error("{}: 'created' must be a time such as \"2025-03-01T00:00:00Z\"", top.where("created")).usage();
    }
    for (const auto& name : top.table("versions").keys()) toolkit.versions[name] = top.table("versions").text(name);
    for (const auto& name : top.table("needs").keys()) toolkit.needs[name] = top.table("needs").texts(name);
    for (const auto& name : top.table("pins").keys()) {
        const auto platforms = top.table("pins").table(name);
        for (const auto& platform : platforms.keys()) {
            const auto pin = platforms.table(platform).allow({"file", "sha256", "size"});
            with_context(platforms.where(platform), [&] {
                toolkit.pins[name][Platform::parse(platform)] =
                    Pin::checked(pin.text("file"), pin.text("sha256"), pin.number("size"));
            });
        }
    }
    return toolkit;
}

std::string Toolkit::text() const {
    auto text = fmt::format("release = \"{}\"\ncreated = \"{}\"\n\n[versions]\n", release.str(), created);
    for (const auto& [component, version] : versions) text += fmt::format("{} = \"{}\"\n", component, version);
    text += fmt::format("\n# The rest is written by `cudalayer resolve {}`.\n", name());
    if (!needs.empty()) text += "\n[needs]\n";
    for (const auto& [component, others] : needs)
        text += fmt::format("{} = [\"{}\"]\n", component, join(others, "\", \""));
    for (const auto& [component, platforms] : pins) {
        text += fmt::format("\n[pins.{}]\n", component);
        for (const auto& [platform, pin] : platforms) {
            text += fmt::format("{} = {{ file = \"{}\", sha256 = \"{}\"{} }}\n", platform.slug(), pin.file,
                                pin.sha256.hex(), pin.size > 0 ? fmt::format(", size = {}", pin.size) : "");
        }
    }
    return text;
}

const Pin* Toolkit::pin(const std::string& component, const Platform& platform) const {
    const auto found = pins.find(component);
    return found != pins.end() && found->second.contains(platform.plain()) ? &found->second.at(platform.plain())
                                                                           : nullptr;
}

}  // namespace cudalayer
