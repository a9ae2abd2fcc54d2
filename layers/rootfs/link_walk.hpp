#pragma once

#include <functional>
#include <optional>

#include "layers/util/node.hpp"

namespace cudalayer {

// Where a path leads when its links are followed as the kernel follows them.
struct Walk {
    enum class End {
        Found,
        Missing,     // `path` is where it would be made
        NotAFolder,  // `path` is the file that stands in the way
        Loop,        // `path` is one of the links
    };
    End end = End::Found;
    ImagePath path;
    ImagePath link;  // whose target names what is missing or in the way; the root where the path itself does

    bool found() const { return end == End::Found; }
};

// What is at a path in which no folder is a link. It is not asked about the root.
using NodeAt = std::function<std::optional<Node>(const ImagePath&)>;
// Is told of each folder in which a name is looked up.
using OnSearch = std::function<void(const ImagePath&, const Node& folder)>;

// ".." counts from where the links before it lead, and stops at the root.
Walk walk_links(std::string_view path, const NodeAt& node_at, const OnSearch& on_search = nullptr);

}  // namespace cudalayer
