#include "layers/rootfs/filesystem.hpp"

#include "layers/base/error.hpp"

namespace cudalayer {
namespace {

constexpr std::size_t max_entries = 2'000'000;
constexpr int max_links = 40;  // as in Linux

std::string prefix_of(const std::string& folder) { return folder.empty() ? "" : folder + "/"; }

}  // namespace

void Filesystem::erase_below(const std::string& folder) {
    const auto prefix = prefix_of(folder);
    for (auto at = tree_.lower_bound(prefix); at != tree_.end() && at->first.starts_with(prefix);) at = tree_.erase(at);
}

void Filesystem::apply(Readable& layer, const Keep& keep) {
    // Whiteouts act on lower layers only, so this layer's entries are added last.
    Tree added;
    ArchiveReader reader(layer);
    while (auto entry = reader.next()) {
        const auto name = name_of(entry->path);
        if (name == ".wh..wh..opq") {
            erase_below(parent_of(entry->path));
        } else if (name.starts_with(".wh.")) {
            const auto hidden = prefix_of(parent_of(entry->path)) + name.substr(4);
            tree_.erase(hidden);
            erase_below(hidden);
        } else if (const auto twin = added.find(entry->same_as); twin != added.end()) {
            added[entry->path] = twin->second;
        } else if (!name.empty()) {
            if (entry->node.kind == Node::Kind::File) entry->node.data = keep(*entry, reader);
            added[entry->path] = std::move(entry->node);
        }
        if (tree_.size() + added.size() > max_entries) throw Error("it holds over the limit of {} files", max_entries);
    }
    for (auto& [path, node] : added) {
        if (node.kind != Node::Kind::Folder) erase_below(path);
        tree_[path] = std::move(node);
    }
    add_parents(tree_);
}

std::optional<std::string> Filesystem::resolve(std::string_view path) const {
    Strings pending;
    const auto push = [&](std::string_view more) {
        const auto parts = split(more, "/");
        pending.insert(pending.end(), parts.rbegin(), parts.rend());
    };
    push(path);
    std::string resolved;
    for (int links = 0; !pending.empty();) {
        const auto part = std::move(pending.back());
        pending.pop_back();
        if (part == "..") resolved = parent_of(resolved);
        if (part == "." || part == "..") continue;
        const auto found = tree_.find(prefix_of(resolved) + part);
        if (found == tree_.end()) return std::nullopt;
        if (found->second.kind != Node::Kind::Link) {
            resolved = found->first;
            continue;
        }
        if (++links > max_links) return std::nullopt;
        if (found->second.data.starts_with('/')) resolved.clear();
        push(found->second.data);
    }
    return resolved;
}

const Node* Filesystem::find(std::string_view path) const {
    const auto found = tree_.find(resolve(path).value_or(""));
    return found != tree_.end() ? &found->second : nullptr;
}

std::string Filesystem::content(std::string_view path) const {
    const auto* node = find(path);
    return node != nullptr ? node->data : "";
}

Strings Filesystem::list(std::string_view folder) const {
    Strings names;
    const auto resolved = resolve(folder);
    if (!resolved) return names;
    const auto prefix = prefix_of(*resolved);
    for (auto at = tree_.lower_bound(prefix); at != tree_.end() && at->first.starts_with(prefix); ++at) {
        if (at->first.find('/', prefix.size()) == std::string::npos) names.push_back(at->first.substr(prefix.size()));
    }
    return names;
}

}  // namespace cudalayer
