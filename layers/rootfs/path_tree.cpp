#include "layers/rootfs/path_tree.hpp"

namespace cudalayer {

void PathTree::add_layer(std::string owner, NodeAt node_at) {
    layers_.push_back({std::move(owner), std::move(node_at)});
}

std::optional<PathTree::Entry> PathTree::find(const ImagePath& path) const {
    if (path.is_root()) return Entry{Node::folder(), "the image"};
    std::optional<Entry> found;
    for (const auto& layer : layers_) {
        if (auto node = layer.node_at(path)) found = {std::move(*node), layer.owner};
        if (found && found->node.is_folder()) return found;
    }
    const auto claimed = claims_.find(path.str());
    if (claimed == claims_.end()) return found;
    const auto& owner = claimants_[claimed->second.claimant];
    if (link_targets_.contains(path)) return Entry{Node::link(link_targets_.at(path)), owner};
    return Entry{claimed->second.is_folder ? Node::folder() : Node(), owner};
}

Walk PathTree::walk(const ImagePath& path) const {
    return walk_links(path.str(), [this](const ImagePath& each) {
        const auto found = find(each);
        return found ? std::optional(found->node) : std::nullopt;
    });
}

bool PathTree::has(const ImagePath& path) const {
    const auto folder = walk(path.parent());
    return folder.found() && find(folder.path / path.name());
}

bool PathTree::is_folder(const ImagePath& path) const {
    const auto walked = walk(path);
    return walked.found() && find(walked.path).value().node.is_folder();
}

ImagePath PathTree::real_folder(const ImagePath& folder) const {
    const auto walked = walk(folder);
    const auto found = find(walked.path);
    if (!found || found->node.is_folder()) return walked.path;
    if (walked.end == Walk::End::Loop)
        throw Error("the link {} of {} leads in a circle", walked.path.absolute(), found->owner).usage();
    throw Error("{} is not a folder, but a file of {}", walked.path.absolute(), found->owner).usage();
}

bool PathTree::check_replacing(const ImagePath& path, const Node& node) const {
    const auto found = find(path);
    if (!found) return false;
    if (found->node.is_folder())
        throw Error("{} is a folder of {}, which a {} cannot replace", path.absolute(), found->owner,
                    node.is_link() ? "link" : "file")
            .usage();
    // A file at /bin would take /bin/sh away as surely as if that were a folder.
    if (found->node.is_link() && !node.is_link() && is_folder(path))
        throw Error("{} is a link of {} to a folder, which a file cannot replace", path.absolute(), found->owner)
            .usage();
    return true;
}

std::optional<PathTree::Clash> PathTree::claim(const std::string& owner, const ImagePath& path, std::uint32_t crc) {
    if (claimants_.empty() || claimants_.back() != owner) claimants_.push_back(owner);
    const auto claimant = static_cast<std::uint32_t>(claimants_.size() - 1);

    std::vector<ImagePath> new_folders;
    for (auto folder = path.parent(); !folder.is_root(); folder = folder.parent()) {
        const auto held = claims_.find(folder.str());
        if (held != claims_.end() && held->second.is_folder) break;
        if (held != claims_.end()) return Clash{Clash::Kind::FileAndFolder, folder, claimants_[held->second.claimant]};
        new_folders.push_back(folder);
    }
    for (const auto& folder : new_folders) claims_[folder.str()] = {.claimant = claimant, .is_folder = true};

    const Claim ours{.claimant = claimant, .crc = crc};
    const auto [held, is_new] = claims_.try_emplace(path.str(), ours);
    if (is_new) return std::nullopt;
    if (held->second.is_folder) return Clash{Clash::Kind::FileAndFolder, path, claimants_[held->second.claimant]};
    const auto earlier = std::exchange(held->second, ours);
    const auto kind = earlier.crc == crc ? Clash::Kind::SameContent : Clash::Kind::OtherContent;
    return Clash{kind, path, claimants_[earlier.claimant]};
}

void PathTree::claim_alone(const std::string& owner, const ImagePath& path) {
    const auto clash = claim(owner, path);
    if (!clash) return;
    throw Error("{} and {} both own {}", clash->owner, owner, clash->path.str())
        .hint("leave one of them out, or choose versions that belong together");
}

}  // namespace cudalayer
