#include "layers/rootfs/config_layer.hpp"

#include "layers/base/error.hpp"
#include "layers/pack/wheel_layout.hpp"
#include "layers/rootfs/glue.hpp"

namespace cudalayer {
namespace {

void graft(Tree& tree, const std::string& folder, const Tree& branch) {
    for (const auto& [path, node] : branch) tree[fmt::format("{}/{}", folder, path)] = node;
}

// GKE and Apptainer run no ldconfig, so the cache must be right as it ships. NVIDIA's hook rebuilds it from the conf
// files.
void add_loader_files(Tree& tree, const Contents& contents, const BaseFacts& base) {
    const auto folder = "/" + cuda_root + "/lib64";
    std::vector<CacheEntry> entries;
    for (const auto& component : contents.components) {
        for (const auto& name : component.record.libraries) {
            entries.push_back({name, fmt::format("{}/{}", folder, name), loader_flags(contents.platform)});
        }
    }
    for (const auto& entry : base.libraries) {
        if (base.driver_files.empty() || !is_driver_name(entry.name)) entries.push_back(entry);
    }
    tree["etc/ld.so.cache"] = Node::file(write_loader_cache(entries));
    tree["etc/ld.so.conf.d/cudalayer.conf"] = Node::file(folder + "\n/usr/local/nvidia/lib\n/usr/local/nvidia/lib64\n");
    const auto lines = split(base.ld_so_conf, "\n");
    if (std::none_of(lines.begin(), lines.end(),
                     [](const auto& line) { return matches_any(line, {"include*ld.so.conf.d/[*].conf"}); })) {
        tree["etc/ld.so.conf"] = Node::file("include /etc/ld.so.conf.d/*.conf\n" + base.ld_so_conf);
    }
}

// Links serve compilers unaided, whereas CPATH would override a project's own headers.
void add_opencl_files(Tree& tree, const BaseFacts& base) {
    const auto add = [&](const std::string& path, const Node& node) {
        if (!base.paths.contains(base.real_path(path))) tree[path] = node;
    };
    const auto link = [&](const std::string& path, const std::string& target) {
        add(path, Node::link(path_from(parent_of(base.real_path(path)), cuda_root + "/" + target)));
    };
    add(icd_path, Node::file(icd_text));
    link("usr/local/include/CL", "include/CL");
    link("usr/local/lib/libOpenCL.so", "lib64/libOpenCL.so");
}

// An entry for a folder would replace the base's link to it, so files go where the link leads.
Tree through_links(const Tree& tree, const BaseFacts& base) {
    Tree moved;
    for (const auto& [path, node] : tree) moved[base.real_path(path)] = node;
    return moved;
}

}  // namespace

Tree config_layer(const Contents& contents, const BaseFacts* base) {
    Tree tree;
    graft(tree, cuda_root, toolkit_files(contents));
    if (contents.with.contains("python")) graft(tree, cuda_root, python_glue(contents, "/" + cuda_root));
    if (contents.with.contains("r")) {
        if (base == nullptr) graft(tree, cuda_root + "/R", r_package(contents, ".."));
        const std::string library = "usr/local/lib/R/site-library";
        if (base != nullptr)
            graft(tree, library, r_package(contents, path_from(parent_of(base->real_path(library + "/x")), cuda_root)));
    }
    if (base == nullptr) return tree;

    add_loader_files(tree, contents, *base);
    if (contents.find("opencl") != nullptr) add_opencl_files(tree, *base);
    tree["etc/profile.d/cudalayer.sh"] = Node::file(
        "# Debian's login shells reset PATH.\n"
        "case \":$PATH:\" in\n"
        "*:/usr/local/cuda/bin:*) ;;\n"
        "*) export PATH=\"/usr/local/nvidia/bin:/usr/local/cuda/bin:$PATH\" ;;\n"
        "esac\n");
    tree = through_links(tree, *base);
    for (const auto& path : base->driver_files)
        tree[normal_path(parent_of(path) + "/.wh." + name_of(path))] = Node::file("");
    // Component layers reset the mode and owner of the folders above them, so the base's are written again.
    add_parents(tree);
    for (const auto& [path, node] : base->paths) {
        if (!tree.contains(path)) continue;
        if (node.kind != Node::Kind::Folder)
            throw Error("the base's /{} is not a folder, and our layer would replace it", path);
        tree[path] = node;
    }
    return tree;
}

}  // namespace cudalayer
