#pragma once

#include "layers/rootfs/path_tree.hpp"

namespace cudalayer {

// Laying entries into an image as a Dockerfile's COPY does. The entries are a map from paths to Nodes, or to another
// type that is made from a Node and has a node_of().

inline Node& node_of(Node& node) { return node; }
inline const Node& node_of(const Node& node) { return node; }

// Makes a map of entries answer for its layer in a PathTree, which it must outlive.
template <class Entries>
NodeAt nodes_in(const Entries& entries) {
    return [&entries](const ImagePath& path) {
        const auto found = entries.find(path);
        return found != entries.end() ? std::optional(node_of(found->second).without_content()) : std::nullopt;
    };
}

// Is told of each file or link that an entry replaces.
using OnReplace = std::function<void(const ImagePath&)>;

template <class Entries>
class Placer {
public:
    Placer(const PathTree& tree, OnReplace on_replace) : tree_(tree), on_replace_(std::move(on_replace)) {}

    Entries place(Entries entries, const ImagePath& destination) && {
        // Each entry is moved, because a second copy of a million would not fit in memory.
        while (!entries.empty()) {
            auto entry = entries.extract(entries.begin());
            const auto typed = destination / entry.key();
            if (node_of(entry.mapped()).is_folder()) {
                add_folder(typed, node_of(entry.mapped()));
            } else {
                add_file(typed, std::move(entry));
            }
        }
        return std::move(placed_);
    }

private:
    struct Folder {
        ImagePath real;
        bool is_new = false;  // then the tree has nothing below it, and need not be asked
    };

    const Folder& add_folder(const ImagePath& typed, const Node& node) {
        if (const auto known = folders_.find(typed); known != folders_.end()) return known->second;
        const auto real = tree_.real_folder(typed);
        list_folder(real, node);
        return folders_[typed] = {real, !tree_.find(real)};
    }

    // A layer lists every folder above its entries, and so must give each the mode and owner that it has already.
    void list_folder(const ImagePath& real, const Node& node) {
        if (real.is_root()) return;
        if (const auto listed = placed_.find(real); listed != placed_.end()) {
            if (!node_of(listed->second).is_folder()) throw file_and_folder(real);
            return;
        }
        const auto held = tree_.find(real);
        placed_.emplace(real, typename Entries::mapped_type{held ? held->node : node});
        list_folder(real.parent(), Node::folder());
    }

    void add_file(const ImagePath& typed, typename Entries::node_type entry) {
        const auto& folder = add_folder(typed.parent(), Node::folder());
        const auto& path = entry.key() = folder.real / typed.name();
        const bool replaces = !folder.is_new && tree_.check_replacing(path, node_of(entry.mapped()));
        if (replaces && on_replace_) on_replace_(path);

        // Links can lead two entries to one path.
        auto inserted = placed_.insert(std::move(entry));
        if (inserted.inserted) return;
        if (node_of(inserted.position->second).is_folder()) throw file_and_folder(inserted.position->first);
        inserted.position->second = std::move(inserted.node.mapped());
    }

    static Error file_and_folder(const ImagePath& path) {
        return Error("links in the image lead both a file and a folder to {}", path.absolute()).usage();
    }

    const PathTree& tree_;
    OnReplace on_replace_;
    std::map<ImagePath, Folder> folders_;  // by the path that was asked for
    Entries placed_;
};

// The entries as a layer on top of `tree` must hold them: below `destination`, where its links lead, and with all the
// folders above them. A folder that is there keeps its mode and owner. Throws where a file would replace a folder, or a
// folder a file.
template <class Entries>
Entries placed_on(const PathTree& tree, Entries entries, const ImagePath& destination = {}, OnReplace on_replace = {}) {
    return Placer<Entries>(tree, std::move(on_replace)).place(std::move(entries), destination);
}

}  // namespace cudalayer
