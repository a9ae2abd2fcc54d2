#include "layers/config/contents.hpp"

#include "layers/toolkit/toolkit_tree.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {

Contents::Entry Contents::Entry::of(const std::string& name, const Part& part, const WheelFacts& facts) {
    if (part.is_driver_stub()) return {.name = name, .wheel = part.wheel, .generated = true};
    return {name, part.wheel, loadable_names(facts.libraries, part.exclude), facts.licence};
}

const Contents::Entry* Contents::find(std::string_view name) const {
    const auto found =
        std::find_if(components.begin(), components.end(), [&](const auto& each) { return each.name == name; });
    return found != components.end() ? &*found : nullptr;
}

std::string Contents::text() const {
    Json list = Json::array();
    for (const auto& component : components) {
        // No size: some indexes give none, and the index must not move a digest.
        list.push_back({{"name", component.name},
                        {"version", component.version()},
                        {"wheel", Pin{component.wheel.file, component.wheel.sha256}},
                        {"licence", component.licence},
                        {"libraries", component.libraries},
                        {"generated", component.generated}});
    }
    return pretty(
        {{"cuda", cuda.str()}, {"platform", platform.str()}, {"components", list}, {"with", with}, {"system", system}});
}

Contents Contents::parse(std::string_view text) {
    return read_json(file, text, [](const Json& json) {
        Contents contents{.cuda = Version::parse(json.at("cuda").get<std::string>()),
                          .platform = Platform::parse(json.at("platform").get<std::string>()),
                          .with = json.at("with"),
                          .system = json.at("system")};
        for (const auto& item : json.at("components")) {
            contents.components.push_back(
                {item.at("name"), item.at("wheel"), item.at("libraries"), item.at("licence"), item.at("generated")});
        }
        return contents;
    });
}

Tree toolkit_files(const Contents& contents) {
    const auto release = fmt::format("{}.{}", contents.cuda.series(), contents.cuda.part(2));
    Json versions = {{"cuda", {{"name", "CUDA SDK"}, {"version", release}}}};
    for (const auto& component : contents.components) {
        if (!component.generated)
            versions[component.name] = {{"name", component.project()}, {"version", component.version()}};
    }
    // R torch, and CMake before 3.27, read only version.txt.
    Tree tree = {{"version.txt", Node::file("CUDA Version " + release + "\n")},
                 {"version.json", Node::file(pretty(versions))},
                 {Contents::file, Node::file(contents.text())}};
    if (!contents.platform.is_windows()) {
        tree["lib64"] = Node::folder();
        tree["lib"] = Node::link("lib64");
    }
    return tree;
}

std::string oldest_driver(std::uint64_t generation) {
    const std::map<std::uint64_t, std::string> drivers = {{11, "450"}, {12, "525"}, {13, "580"}};
    return drivers.contains(generation) ? drivers.at(generation) : "";
}

}  // namespace cudalayer
