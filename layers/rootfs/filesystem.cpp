#include "layers/rootfs/filesystem.hpp"

#include "layers/util/error.hpp"

namespace cudalayer {
namespace {

constexpr std::size_t max_entries = 2'000'000;
constexpr std::uint64_t max_kept_bytes = 64'000'000;

void check_count(std::size_t entries) {
    if (entries > max_entries) throw Error("it holds over the limit of {} files", max_entries);
}

}  // namespace

Filesystem::Filesystem(const Tree& tree) {
    for (const auto& [path, node] : tree) add(path, std::make_shared<Inode>(Inode{node}));
}

void Filesystem::erase_below(const ImagePath& folder) {
    const auto [first, end] = entries_below(entries_, folder);
    entries_.erase(first, end);
}

void Filesystem::add(const ImagePath& path, std::shared_ptr<const Inode> inode) {
    static const auto plain_folder = std::make_shared<Inode>(Inode{Node::folder()});
    if (inode->kind != Node::Kind::Folder) erase_below(path);
    entries_[path] = std::move(inode);
    // Engines unpack each layer by itself, so a folder that it does not list hides a lower link or file all the same.
    for (auto folder = path.parent(); !folder.is_root(); folder = folder.parent()) {
        auto& above = entries_[folder];
        if (above && above->kind == Node::Kind::Folder) break;
        above = plain_folder;
    }
    check_count(entries_.size());
}

void Filesystem::apply(Readable& layer, const Keep& keep) {
    // Whiteouts act on lower layers only, so this layer's entries are added last.
    Entries added;
    ArchiveReader reader(layer);
    while (auto entry = reader.next()) {
        const auto name = entry->path.name();
        if (name == ".wh..wh..opq") {
            erase_below(entry->path.parent());
        } else if (name.starts_with(".wh.")) {
            const auto hidden = entry->path.parent() / name.substr(4);
            entries_.erase(hidden);
            erase_below(hidden);
        } else if (const auto twin = added.find(entry->same_as); twin != added.end()) {
            added[entry->path] = twin->second;
        } else if (const auto lower_twin = entries_.find(entry->same_as); lower_twin != entries_.end()) {
            added[entry->path] = lower_twin->second;
        } else if (!name.empty()) {
            if (entry->node.kind == Node::Kind::File) entry->node.data = keep(*entry, reader);
            kept_bytes_ += entry->node.data.size();
            if (kept_bytes_ > max_kept_bytes)
                throw Error("its links and loader files are over the limit of {}", human_size(max_kept_bytes));
            const Location location{layers_, entry->offset, entry->size};
            added[entry->path] = std::make_shared<Inode>(Inode{std::move(entry->node), location});
        }
        check_count(entries_.size() + added.size());
    }
    while (!added.empty()) {
        auto entry = added.extract(added.begin());
        add(entry.key(), std::move(entry.mapped()));
    }
    ++layers_;
}

std::optional<Node> Filesystem::node(const ImagePath& path) const {
    const auto found = entries_.find(path);
    return found != entries_.end() ? std::optional(found->second->without_content()) : std::nullopt;
}

Walk Filesystem::walk(std::string_view path) const {
    return walk_links(path, [this](const ImagePath& each) { return node(each); });
}

std::optional<ImagePath> Filesystem::resolve(std::string_view path) const {
    const auto walked = walk(path);
    return walked.found() ? std::optional(walked.path) : std::nullopt;
}

const Filesystem::Inode* Filesystem::find(std::string_view path) const {
    const auto found = entries_.find(resolve(path).value_or(""));
    return found != entries_.end() ? found->second.get() : nullptr;
}

std::string Filesystem::content(std::string_view path) const {
    const auto* inode = find(path);
    return inode != nullptr ? inode->data : "";
}

Strings Filesystem::list(std::string_view folder) const {
    Strings names;
    const auto resolved = resolve(folder);
    if (!resolved) return names;
    for (auto [at, end] = entries_below(entries_, *resolved); at != end;) {
        if (at->first.parent() == *resolved) {
            names.push_back((at++)->first.name());
            continue;
        }
        auto subfolder = at->first;
        while (subfolder.parent() != *resolved) subfolder = subfolder.parent();
        at = entries_below(entries_, subfolder).second;
    }
    return names;
}

}  // namespace cudalayer
