#include "layers/config/config_layer.hpp"

#include "layers/util/error.hpp"

namespace cudalayer {
namespace {

// GKE and Apptainer run no ldconfig, so the cache must be right as it ships. NVIDIA's hook rebuilds it from the conf
// files.
void add_loader_files(Tree& tree, const Contents& contents, const BaseFacts& base) {
    const auto folder = (cuda_root / "lib64").absolute();
    std::vector<CacheEntry> entries;
    for (const auto& component : contents.components) {
        for (const auto& name : component.libraries) {
            entries.push_back({name, fmt::format("{}/{}", folder, name), loader_flags(contents.platform)});
        }
    }
    for (const auto& entry : base.libraries) {
        if (base.driver_files.empty() || !is_driver_name(entry.name)) entries.push_back(entry);
    }
    tree["etc/ld.so.cache"] = Node::file(write_loader_cache(entries));
    tree["etc/ld.so.conf.d/cudalayer.conf"] = Node::file(folder + "\n/usr/local/nvidia/lib\n/usr/local/nvidia/lib64\n");
    const auto includes_folder = [](const std::string& line) { return matches(line, "include*ld.so.conf.d/[*].conf"); };
    const auto lines = split(base.ld_so_conf, "\n");
    if (std::none_of(lines.begin(), lines.end(), includes_folder))
        tree["etc/ld.so.conf"] = Node::file("include /etc/ld.so.conf.d/*.conf\n" + base.ld_so_conf);
}

// An entry for a folder would replace the base's link to it, so files go where the link leads.
Tree through_links(const Tree& tree, const BaseFacts& base) {
    Tree moved;
    for (const auto& [path, node] : tree) moved[base.real_path(path)] = node;
    return moved;
}

// Component layers reset the mode and owner of the folders above them, so the base's are written again.
void restore_folders(Tree& tree, const BaseFacts& base) {
    add_parents(tree);
    for (const auto& [path, node] : base.paths) {
        if (tree.contains(path)) restore_folder(path, node, tree.at(path));
    }
}

// The tree as a layer can hold it on this base: where the base's links lead, and with its folders' modes and owners.
Tree fitted_to_base(const Tree& tree, const BaseFacts& base) {
    auto fitted = through_links(tree, base);
    restore_folders(fitted, base);
    return fitted;
}

}  // namespace

void restore_folder(const ImagePath& path, const Node& in_base, Node& ours) {
    if (ours.kind != Node::Kind::Folder) return;
    if (in_base.kind != Node::Kind::Folder)
        throw Error("the base's {} is not a folder, and our layer would replace it", path.absolute());
    ours = in_base;
}

Tree config_layer(const Contents& contents, const std::vector<KnownPart>& parts, const Site& site, Tree more) {
    auto files = added_files(contents, parts, site);
    auto tree = std::move(files.in_image);
    tree.merge(more);
    if (!contents.has_cuda()) return fitted_to_base(tree, *site.base);
    graft(tree, cuda_root, files.in_toolkit);
    if (site.kind == Site::Kind::Scratch) return tree;

    const auto& base = *site.base;
    add_loader_files(tree, contents, base);
    tree["etc/profile.d/cudalayer.sh"] = Node::file(
        "# Debian's login shells reset PATH.\n"
        "case \":$PATH:\" in\n"
        "*:/usr/local/cuda/bin:*) ;;\n"
        "*) export PATH=\"/usr/local/nvidia/bin:/usr/local/cuda/bin:$PATH\" ;;\n"
        "esac\n");
    tree = through_links(tree, base);
    for (const auto& path : base.driver_files) tree[path.parent() / (".wh." + path.name())] = Node::file("");
    restore_folders(tree, base);
    return tree;
}

}  // namespace cudalayer
