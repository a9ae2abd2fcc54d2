#include "builder/stages/collect/base_changes.hpp"

#include "layers/python/dist_info.hpp"
#include "layers/python/requirement.hpp"
#include "layers/rootfs/placing.hpp"

namespace cudalayer {
namespace {

// An engine can change a file's owner only by storing the file again, and those files are held in memory.
constexpr std::uint64_t most_bytes_made_writable = 50'000'000;

// An empty folder would still import, as a namespace package. So a folder below `root` that loses all its files goes as
// a whole.
std::set<ImagePath> with_emptied_folders(const KnownPaths& base, const ImagePath& root,
                                         const std::set<ImagePath>& leaving) {
    std::set<ImagePath> staying = {root};
    for (auto [entry, end] = entries_below(base.nodes, root); entry != end; ++entry) {
        if (entry->second.is_folder() || leaving.contains(entry->first)) continue;
        auto folder = entry->first.parent();
        while (staying.insert(folder).second) folder = folder.parent();
    }
    std::set<ImagePath> removed;
    for (auto path : leaving) {
        while (path.is_below(root) && !staying.contains(path.parent())) path = path.parent();
        removed.insert(path);
    }
    return removed;
}

// Finds what to remove from a venv of the base.
class Uninstaller {
public:
    Uninstaller(const KnownPaths& base, ImagePath venv, ImagePath packages)
        : base_(base), venv_(std::move(venv)), packages_(std::move(packages)) {}

    std::set<ImagePath> remove(const std::set<std::string>& projects) {
        for (auto [entry, end] = entries_below(base_.nodes, packages_); entry != end; ++entry) {
            const auto name = entry->first.name();
            if (entry->first.parent() != packages_ || !matches_any(name, {"*.dist-info", "*.egg-info"})) continue;
            add_project(entry->first, projects.contains(normalise_name(split_once(name, "-").first)));
        }
        // Two projects may share a file, such as the __init__.py of a namespace.
        for (const auto& path : kept_) leaving_.erase(path);
        add_bytecode();
        return with_emptied_folders(base_, packages_, leaving_);
    }

private:
    void add_project(const ImagePath& info, bool is_replaced) {
        const auto record = base_.texts.find(info / "RECORD");
        if (record == base_.texts.end()) {
            if (!is_replaced) return;
            throw Error("the base's {} has no RECORD, so it cannot make way for the lock's version", info.absolute())
                .hint("choose another --venv, or keep the base's with --skip")
                .usage();
        }
        for (const auto& line : split(record->second, "\n")) {
            const ImagePath path = line.starts_with('/') ? line : packages_.str() + "/" + line;
            const auto found = base_.nodes.find(path);
            if (found != base_.nodes.end() && !found->second.is_folder() && path.is_below(venv_))
                (is_replaced ? leaving_ : kept_).insert(path);
        }
        if (!is_replaced) return;
        for (auto [entry, end] = entries_below(base_.nodes, info); entry != end; ++entry) {
            if (!entry->second.is_folder()) leaving_.insert(entry->first);
        }
    }

    // A RECORD need not list what was compiled after the install.
    void add_bytecode() {
        for (auto [entry, end] = entries_below(base_.nodes, packages_); entry != end; ++entry) {
            const auto& path = entry->first;
            if (path.parent().name() != "__pycache__") continue;
            if (leaving_.contains(path.parent().parent() / (split_once(path.name(), ".").first + ".py")))
                leaving_.insert(path);
        }
    }

    const KnownPaths& base_;
    ImagePath venv_;
    ImagePath packages_;
    std::set<ImagePath> leaving_;
    std::set<ImagePath> kept_;
};

std::set<ImagePath> replaced_packages(const std::set<std::string>& projects, ImageTree& tree) {
    const auto& python = tree.site().python;
    const auto packages = site_packages(python.venv, python.version);
    if (projects.empty() || !tree.base_paths().node(packages)) return {};
    return Uninstaller(tree.base_paths().whole(), python.venv, packages).remove(projects);
}

// An old package could outrank the module that took its place, so none of an earlier version's code may stay.
std::set<ImagePath> replaced_code(const std::map<ImagePath, ImagePath>& editable, ImageTree& tree) {
    std::set<ImagePath> code;
    for (const auto& [path_file, folder] : editable) {
        if (!tree.base_paths().node(path_file)) continue;
        const auto real = tree.base().walk(folder).path;
        for (auto [entry, end] = entries_below(tree.base_paths().whole().nodes, real); entry != end; ++entry) {
            if (!entry->second.is_folder() && matches_any(entry->first.name(), {"*.py", "*.pyc"}) &&
                !entry->first.is_below(tree.site().python.venv))
                code.insert(entry->first);
        }
    }
    if (code.empty()) return code;
    return with_emptied_folders(tree.base_paths().whole(), tree.base().walk(project_root).path, code);
}

// The base's entries whose owner or mode is to change, with no content yet.
Tree entries_made_writable(const BaseChanges& changes, ImageTree& tree) {
    Tree entries;
    for (const auto& folder : tree.writable().folders) {
        if (!tree.base_paths().node(folder)) continue;
        for (auto [entry, end] = entries_below(tree.base_paths().whole().nodes, folder); entry != end; ++entry) {
            auto node = entry->second;
            tree.writable().apply(entry->first, node);
            if (node != entry->second && !changes.removes(entry->first)) entries[entry->first] = node;
        }
    }
    return entries;
}

}  // namespace

bool BaseChanges::removes(const ImagePath& path) const {
    for (auto each = path; !removed.empty() && !each.is_root(); each = each.parent()) {
        if (removed.contains(each)) return true;
    }
    return false;
}

BaseChanges base_changes(const ImagePlan& image, const PlatformPlan& plan, const VenvContents& installed,
                         ImageTree& tree, BaseReader& bases) {
    BaseChanges changes{.removed = replaced_packages(installed.projects, tree)};
    changes.removed.merge(replaced_code(installed.editable, tree));
    auto entries = entries_made_writable(changes, tree);
    std::set<ImagePath> files;
    for (const auto& [path, node] : entries) {
        if (node.kind == Node::Kind::File) files.insert(path);
    }
    if (!files.empty()) {
        const auto read = [&] { return bases.read_files(image.request.base, plan, files, most_bytes_made_writable); };
        for (auto& [path, content] : with_context(image.request.source_of("writable", "--writable"), read))
            entries.at(path).data = std::move(content);
    }
    for (const auto& path : changes.removed) entries[whiteout_of(path)] = Node::file("");
    changes.files = placed_on(tree.base(), std::move(entries));
    for (auto& [path, node] : changes.files) tree.writable().apply(path, node);
    return changes;
}

}  // namespace cudalayer
