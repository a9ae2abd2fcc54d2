#include "builder/stages/collect/file_stack.hpp"

#include "builder/model/files/faults.hpp"
#include "builder/stages/collect/file_layers.hpp"
#include "layers/rootfs/placing.hpp"
#include "layers/util/safe_name.hpp"

namespace cudalayer {

// Larger files are compressed a second time when they are sent, so that they do not fill the disk.
constexpr std::uint64_t most_bytes_kept = 1'000'000'000;

FileStack::FileStack(ImagePlan& image, PlatformPlan& plan, const VenvContents& installed, BaseReader& bases,
                     const WheelSources& wheels, Reporter& reporter)
    : image_(image),
      plan_(plan),
      wheels_(wheels),
      reporter_(reporter),
      tree_(image, plan, bases),
      base_changes_(base_changes(image, plan, installed, tree_, bases)),
      config_(tree_.planned_config_files()) {
    without_wheels_.add_layer("the base", [this](const ImagePath& path) {
        return base_changes_.removes(path) ? std::nullopt : tree_.base_paths().node(path);
    });
    // The config layer makes these folders too, but a message is to name what the user typed.
    without_wheels_.add_layer("the option --writable", [this](const ImagePath& path) {
        return tree_.writable().folders.contains(path) ? nodes_in(config_)(path) : std::nullopt;
    });
    without_wheels_.add_layer("the config layer", nodes_in(config_));
    paths_ = without_wheels_;
    paths_.add_layer("a wheel", [this](const ImagePath& path) { return node_in_wheels(path); });

    for (const auto& layer : plan.layers) {
        if (layer.wheels() != nullptr) wheel_roots_.insert(root_of(layer.part()));
    }
    if (image.with.contains("python")) {
        // The config layer links the components' files into these.
        const auto& site = tree_.site();
        wheel_roots_.insert(without_wheels_.walk(site.python.venv).path);
        if (const auto& own = site.base->python_paths; own && !site.python.is_activated)
            wheel_roots_.insert(without_wheels_.walk(own->site_packages).path);
    }
    for (const auto& folder : tree_.writable().folders) {
        // The config layer lists each of these as a folder, which must not take the place of a wheel's file.
        if (is_among_wheels(folder) && !tree_.site().paths->has(folder))
            with_context("--writable", [&] { wheel_paths().real_folder(folder); });
    }
}

bool FileStack::is_among_wheels(const ImagePath& path) const {
    return std::any_of(wheel_roots_.begin(), wheel_roots_.end(), [&](const auto& root) { return path.is_below(root); });
}

const PathTree& FileStack::wheel_paths() {
    if (wheel_paths_) return *wheel_paths_;
    learn_members(image_, wheels_);
    auto& paths = wheel_paths_.emplace();
    claim_components(plan_, image_.known, paths);
    const auto packages = plan_.packages();
    for (const auto& files : files_of_packages(packages, wheels_)) {
        for (const auto& file : files) paths.claim("a wheel", file.path);
    }
    for (const auto& [path, node] : tree_.config_files("")) {
        if (node.is_folder() || config_.contains(path)) continue;
        paths.claim("a wheel", path);
        if (node.is_link()) paths.set_link(path, node.data);
    }
    return paths;
}

std::optional<Node> FileStack::node_in_wheels(const ImagePath& path) {
    const auto found = is_among_wheels(path) ? wheel_paths().find(path) : std::nullopt;
    return found ? std::optional(found->node) : std::nullopt;
}

void FileStack::add_set(FileSet set, const ImagePath& destination, const std::string& owner) {
    std::vector<ImagePath> replaced;
    set.files = with_context(owner, [&] {
        return placed_on(paths_, std::move(set.files), destination,
                         [&](const ImagePath& path) { replaced.push_back(path); });
    });
    for (auto& earlier : sets_) {
        for (const auto& path : replaced) earlier.files.erase(path);
    }
    paths_.add_layer(owner, nodes_in(sets_.emplace_back(std::move(set)).files));
}

void FileStack::add_project(HostTree data, HostTree code, const Tree& installed) {
    const std::string owner = "the project";
    if (!data.empty()) add_set({Role::Project, "project's large files", std::move(data)}, {}, owner);
    add_set({.role = Role::Project, .name = "project", .files = std::move(code), .is_code = true}, {}, owner);
    // These have names of the project's own, so no wheel need be read for their sake.
    add_generated(sets_.back().files, with_context(owner, [&] { return placed_on(without_wheels_, installed); }));
}

// As with COPY, a file goes into a folder under its own name, and takes the place of what a link leads to.
ImagePath FileStack::destination_of_file(const Copy& copy) const {
    const auto& typed = copy.destination;
    const bool is_folder = copy.into_folder || typed == image_.request.config.workdir || paths_.is_folder(typed);
    auto path = typed / copy.source.filename().string();
    if (!is_folder) {
        const auto folder = paths_.real_folder(typed.parent());
        const auto walk = paths_.walk(typed);
        if (walk.end == Walk::End::Loop || walk.end == Walk::End::NotAFolder) paths_.real_folder(typed);
        path = walk.path;
        if (path != folder / typed.name())
            reporter_.warning(fmt::format("{} is a link, so the copy goes to {}, as a Dockerfile's would",
                                          typed.absolute(), path.absolute()));
    }
    if (const auto fault = fault_in_name(path.str()); !fault.empty())
        throw Error("{}", fault).hint("give it another name in the destination").usage();
    return path;
}

void FileStack::add_copy(const Copy& copy, HostTree files) {
    const auto owner = fmt::format("--copy {}:{}", typed_form(copy.source), copy.destination.absolute());
    const bool is_folder = files.at({}).node.is_folder();
    const auto destination =
        is_folder ? copy.destination : with_context(owner, [&] { return destination_of_file(copy); });
    add_set({Role::Copy, "copy to " + copy.destination.absolute(), std::move(files)}, destination, owner);
}

// Nothing can be taken out of such a layer, so files that are to outrank its own must lie above it.
bool FileStack::outranks_a_pinned_layer(const HostTree& files) const {
    const auto has_files_below = [&](const ImagePath& root) {
        const auto [first, end] = entries_below(files, root);
        return first != end;
    };
    const auto is_replaced = [&](const auto& entry) {
        return !entry.second.is_folder() && files.contains(entry.first);
    };
    return std::any_of(wheel_roots_.begin(), wheel_roots_.end(), has_files_below) ||
           std::any_of(config_.begin(), config_.end(), is_replaced);
}

FileLayers FileStack::layers_of(FileSet& set) const {
    for (auto& [path, file] : set.files) tree_.writable().apply(path, file.node);
    FileLayers made{.size = size_of(set.files), .stays_on_top = set.is_code || outranks_a_pinned_layer(set.files)};
    auto parts = cut_into_layers(std::move(set.files), reporter_);
    for (auto& part : parts) {
        const auto& compression = image_.request.compression;
        const bool is_compressed = set.is_code || (!compression.is_zstd() && sample_shrinks(part));
        const FileLayer layer{.files = std::make_shared<const HostTree>(std::move(part)),
                              .compression = is_compressed ? compression.for_small_files() : compression,
                              .keeps_its_bytes = is_compressed && made.size <= most_bytes_kept};
        const auto number = parts.size() > 1 ? fmt::format(", part {}", made.layers.size() + 1) : "";
        made.layers.push_back({.role = set.role, .content = layer, .name = set.name + number});
    }
    return made;
}

std::optional<std::string> FileStack::read_own_file(const ImagePath& path) const {
    constexpr std::uint64_t largest = 16'000'000;
    const auto real = paths_.walk(path).path;
    for (const auto& set : sets_) {
        const auto found = set.files.find(real);
        if (found != set.files.end() && found->second.has_source()) return read_file(found->second.source(), largest);
    }
    return std::nullopt;
}

std::vector<FileStack::CopiedFiles> FileStack::finish() {
    tree_.check_copied_accounts([this](const ImagePath& path) { return read_own_file(path); });
    // An edit of the code is the most frequent change, so its layer goes last.
    sets_.sort([](const FileSet& a, const FileSet& b) { return a.role == Role::Copy && b.role != Role::Copy; });
    std::vector<FileLayers> all;
    std::vector<CopiedFiles> copied;
    for (auto& set : sets_) {
        const auto& made = all.emplace_back(layers_of(set));
        if (set.role != Role::Copy) continue;
        auto& files = copied.emplace_back();
        for (const auto& layer : made.layers) files.push_back(std::get<FileLayer>(layer.content).files);
    }
    add_file_layers(plan_, std::move(all));
    if (base_changes_.files.empty()) return copied;

    HostTree files;
    add_generated(files, base_changes_.files);
    const FileLayer layer{.files = std::make_shared<const HostTree>(std::move(files)),
                          .compression = image_.request.compression.for_small_files(),
                          .keeps_its_bytes = true};
    plan_.layers.insert(plan_.layers.begin() + 1,
                        {.role = Role::BaseChanges, .content = layer, .name = "changes to the base"});
    return copied;
}

}  // namespace cudalayer
