#include "layers/config/config_layer.hpp"

#include "layers/rootfs/placing.hpp"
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

constexpr auto profile_script = R"sh(# Debian's login shells reset PATH.
case ":$PATH:" in
*:/usr/local/cuda/bin:*) ;;
*) export PATH="/usr/local/nvidia/bin:/usr/local/cuda/bin:$PATH" ;;
esac
)sh";

}  // namespace

Tree config_layer(const Contents& contents, const std::vector<KnownPart>& parts, const Site& site, Tree more) {
    auto files = added_files(contents, parts, site);
    auto tree = std::move(files.in_image);
    tree.merge(more);
    if (contents.has_cuda()) graft(tree, cuda_root, files.in_toolkit);
    if (contents.has_cuda() && site.kind == Site::Kind::Image) {
        add_loader_files(tree, contents, *site.base);
        tree["etc/profile.d/cudalayer.sh"] = Node::file(profile_script);
        for (const auto& path : site.base->driver_files) tree[whiteout_of(path)] = Node::file("");
    }
    return placed_on(*site.paths, std::move(tree));
}

}  // namespace cudalayer
