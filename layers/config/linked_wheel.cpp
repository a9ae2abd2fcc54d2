#include "layers/config/linked_wheel.hpp"

#include "layers/python/dist_info.hpp"
#include "layers/toolkit/toolkit_tree.hpp"
#include "layers/util/error.hpp"

namespace cudalayer {
namespace {

DistInfo dist_info_of(const WheelName& name, const Strings& requirements) {
    DistInfo info{.project = name.project, .version = name.version.str()};
    for (const auto& requirement : requirements) info.metadata.push_back("Requires-Dist: " + requirement);
    // The tags go by the file's name, since uv reinstalls a project whose tags do not fit, and some of NVIDIA's WHEEL
    // files are wrong.
    for (const auto& platform : name.platforms)
        info.tags.push_back(fmt::format("{}-{}-{}", name.pythons.back(), name.abis.back(), platform));
    return info;
}

}  // namespace

Tree linked_wheel(const KnownPart& known, const std::string& root) {
    const auto& [part, facts] = known;
    const auto info = dist_info_of(WheelName::parse(part.wheel.file), facts.requirements);

    Tree tree;
    for (const auto& entry :
         place_in_toolkit(facts.members, std::get<ToolkitTree>(part.scheme), part.exclude).entries) {
        if (!entry.member) continue;
        const auto& member = facts.members[*entry.member];
        const auto [top, rest] = split_once(member, "/");
        tree[top.ends_with(".dist-info") ? info.folder() / rest : member] = Node::link(root + entry.path.absolute());
    }
    // NVIDIA's are all empty.
    for (const auto& member : facts.members) {
        if (name_of(member) == "__init__.py") tree[member] = Node::file("");
    }
    info.add_to(tree, ImagePath());
    return tree;
}

}  // namespace cudalayer
