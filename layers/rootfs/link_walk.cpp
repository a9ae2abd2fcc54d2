#include "layers/rootfs/link_walk.hpp"

#include <vector>

namespace cudalayer {
namespace {

constexpr int max_links = 40;  // as in Linux

// One name of a path that is being walked, with the link whose target it is part of.
struct Step {
    std::string name;
    ImagePath link;
};

// The first name ends up last, where it is taken first.
void push_steps(std::vector<Step>& pending, std::string_view path, const ImagePath& link) {
    for (auto rest = path; !rest.empty();) {
        const auto slash = rest.rfind('/');
        const auto name = rest.substr(slash + 1);
        if (!name.empty() && name != ".") pending.push_back({std::string(name), link});
        rest = rest.substr(0, slash == std::string_view::npos ? 0 : slash);
    }
}

}  // namespace

Walk walk_links(std::string_view path, const NodeAt& node_at, const OnSearch& on_search) {
    std::vector<Step> pending;
    push_steps(pending, path, {});
    Walk walk;
    auto here = Node::folder();
    for (int links = 0; !pending.empty();) {
        const auto step = std::move(pending.back());
        pending.pop_back();
        if (!here.is_folder()) return {Walk::End::NotAFolder, walk.path, step.link};
        if (on_search && walk.found()) on_search(walk.path, here);

        const auto next = step.name == ".." ? walk.path.parent() : walk.path / step.name;
        const auto found = next.is_root() ? Node::folder() : node_at(next);
        if (!found && walk.found()) walk = {Walk::End::Missing, walk.path, step.link};
        if (!found || !found->is_link()) {
            walk.path = next;
            here = found.value_or(Node::folder());
            continue;
        }

        if (++links > max_links) return {Walk::End::Loop, next, step.link};
        push_steps(pending, found->data, next);
        if (!found->data.starts_with('/')) continue;
        walk.path = {};
        here = Node::folder();
    }
    return walk;
}

}  // namespace cudalayer
