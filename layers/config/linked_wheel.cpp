#include "layers/config/linked_wheel.hpp"

#include "layers/python/dist_info.hpp"
#include "layers/toolkit/toolkit_tree.hpp"
#include "layers/util/error.hpp"

namespace cudalayer {
namespace {

std::string metadata_text(const WheelName& name, const Strings& requirements) {
    auto text = fmt::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\n", name.project, name.version.str());
    for (const auto& requirement : requirements) text += "Requires-Dist: " + requirement + "\n";
    return text;
}

// By the file's name, since uv reinstalls a project whose tags do not fit, and some of NVIDIA's WHEEL files are wrong.
std::string wheel_text(const WheelName& name) {
    std::string text = "Wheel-Version: 1.0\nGenerator: cudalayer\nRoot-Is-Purelib: true\n";
    for (const auto& platform : name.platforms)
        text += fmt::format("Tag: {}-{}-{}\n", name.pythons.back(), name.abis.back(), platform);
    return text;
}

}  // namespace

Tree linked_wheel(const KnownPart& known, const std::string& root) {
    const auto& [part, facts] = known;
    const auto name = WheelName::parse(part.wheel.file);
    const ImagePath info = fmt::format("{}-{}.dist-info", replace_all(name.project, "-", "_"), name.version.str());

    Tree tree;
    for (const auto& entry :
         place_in_toolkit(facts.members, std::get<ToolkitTree>(part.scheme), part.exclude).entries) {
        if (!entry.member) continue;
        const auto& member = facts.members[*entry.member];
        const auto [top, rest] = split_once(member, "/");
        tree[top.ends_with(".dist-info") ? info / rest : member] = Node::link(root + entry.path.absolute());
    }
    // NVIDIA's are all empty.
    for (const auto& member : facts.members) {
        if (name_of(member) == "__init__.py") tree[member] = Node::file("");
    }
    tree[info / "METADATA"] = Node::file(metadata_text(name, facts.requirements));
    tree[info / "WHEEL"] = Node::file(wheel_text(name));
    tree[info / "INSTALLER"] = Node::file(std::string(installer_name));

    InstallRecord record;
    for (const auto& [path, node] : tree) record.add(path.str(), node);
    tree[info / "RECORD"] = Node::file(record.text(info));
    return tree;
}

}  // namespace cudalayer
