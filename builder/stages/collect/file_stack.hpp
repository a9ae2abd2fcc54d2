#pragma once

#include <list>

#include "builder/model/lock/layer_order.hpp"
#include "builder/stages/collect/base_changes.hpp"
#include "builder/stages/compose/wheel_contents.hpp"

namespace cudalayer {

// Lays this machine's files on one platform's tree of paths, each set on all before it, and then cuts them into layers.
// A file that a later set replaces is taken out of its own, so that the order of the layers is free.
class FileStack : Immovable {
public:
    FileStack(ImagePlan& image, PlatformPlan& plan, const VenvContents& installed, BaseReader& bases,
              const WheelSources& wheels, Reporter& reporter);

    // `installed` makes the project importable from the venv.
    void add_project(HostTree data, HostTree code, const Tree& installed);
    // `files` count from the copy's source, which is their root.
    void add_copy(const Copy& copy, HostTree files);

    // Adds the layers to the plan. Returns the files of each copy, layer by layer.
    using CopiedFiles = std::vector<std::shared_ptr<const HostTree>>;
    std::vector<CopiedFiles> finish();

private:
    struct FileSet {
        Role role;
        std::string name;
        HostTree files;
        bool is_code = false;
    };

    void add_set(FileSet set, const ImagePath& destination, const std::string& owner);
    ImagePath destination_of_file(const Copy& copy) const;
    std::optional<Node> node_in_wheels(const ImagePath& path);
    const PathTree& wheel_paths();
    bool is_among_wheels(const ImagePath& path) const;
    bool outranks_a_pinned_layer(const HostTree& files) const;
    std::optional<std::string> read_own_file(const ImagePath& path) const;
    FileLayers layers_of(FileSet& set) const;

    ImagePlan& image_;
    PlatformPlan& plan_;
    WheelSources wheels_;
    Reporter& reporter_;
    ImageTree tree_;
    BaseChanges base_changes_;
    Tree config_;
    std::set<ImagePath> wheel_roots_;      // the folders below which wheels have files
    std::optional<PathTree> wheel_paths_;  // they are read only if a file lands among them
    PathTree without_wheels_;              // the base and the config layer
    PathTree paths_;
    std::list<FileSet> sets_;
};

}  // namespace cudalayer
