#include "stages/collect/collect.hpp"

#include "layers/image/config_layer.hpp"
#include "layers/integration/compiler.hpp"
#include "model/project/pyproject.hpp"

namespace cudalayer {
namespace {

// A project's files of this size go into a layer below its code, so that an edit does not push them again.
constexpr std::uint64_t large_file = 100'000;
constexpr std::uint64_t worth_remembering = 10'000'000;
constexpr std::uint64_t largest_source = 16'000'000;

HostTree moved_to(const HostTree& files, const ImagePath& folder) {
    HostTree moved;
    for (const auto& [path, file] : files) moved[folder / path] = file;
    return moved;
}

// With the folders above them, as the base has those.
HostTree on_base(const HostTree& files, const PlannedBase& base) {
    Tree nodes;
    for (const auto& [path, file] : files) nodes[path] = file.node;
    if (base.facts) nodes = fitted_to_base(nodes, *base.facts);

    HostTree placed;
    for (const auto& [path, file] : files) placed[base.facts ? base.facts->real_path(path) : path] = file;
    for (const auto& [path, node] : nodes) placed[path].node = node;
    return placed;
}

// As a Dockerfile's COPY: a folder gives what it holds, and a file goes into a folder under its own name.
HostTree copied_files(const Copy& copy, const ImagePlan& image, const PlannedBase& base, const CollectInputs& inputs) {
    if (fs::is_directory(copy.source)) {
        const auto files = folder_files(copy.source, inputs.cache, inputs.reporter);
        if (files.empty()) throw Error("--copy {}: the folder holds no file", copy.source.string()).usage();
        return moved_to(files, copy.destination);
    }
    if (!fs::is_regular_file(copy.source))
        throw Error("--copy {}: it is no file or folder", copy.source.string()).usage();

    bool is_folder = copy.into_folder || (copy.destination == project_root && !image.request.project.empty());
    if (base.facts) {
        const auto held = base.facts->paths.find(base.facts->real_folder(copy.destination));
        is_folder = is_folder || (held != base.facts->paths.end() && held->second.kind == Node::Kind::Folder);
    }
    const auto path = is_folder ? copy.destination / copy.source.filename().string() : copy.destination;
    check_member_name(path.str());
    return {{path, host_file(copy.source)}};
}

void add_generated(HostTree& files, const Tree& generated) {
    for (const auto& [path, node] : generated) files[path] = {node, {}, node.data.size()};
}

Tree bytecode_of(const HostTree& files, const std::string& python) {
    Tree sources;
    for (const auto& [path, file] : files) {
        if (path.str().ends_with(".py") && !file.source.empty() && file.size <= largest_source)
            sources[path] = Node::file(read_file(file.source, largest_source));
    }
    return PythonCompiler(python).compile(sources);
}

void add_project_layers(const HostTree& project, const Request& request, PlatformPlan& plan) {
    HostTree data;
    HostTree code;
    for (const auto& [path, file] : moved_to(project, project_root)) {
        const bool changes_often = matches_any(path.name(), {"*.py", "*.lock", "*.toml"});
        (file.size >= large_file && !changes_often ? data : code)[path] = file;
    }

    const VenvInstall venv{request.venv.value_or(default_venv),
                           python_target(request, plan.platform, plan.base).python};
    if (request.bytecode) add_generated(code, bytecode_of(code, venv.python));
    for (const auto& member : plan.members) {
        const Pyproject own(request.project / member.folder.str());
        add_generated(code, own.editable_install(project_root / member.folder, venv, member.version));
    }
    if (!data.empty())
        plan.file_layers.push_back({"project's large files", on_base(data, plan.base), request.compression});
    if (!code.empty())
        plan.file_layers.push_back({"project", on_base(code, plan.base), request.compression.for_small_files()});
}

// It stands for the layer in the book: each file holds its stamp in place of its content. Nothing where a file has
// none.
std::optional<LayerPlan> stamped_plan(const FileLayer& layer) {
    LayerPlan plan{.compression = layer.compression};
    std::uint64_t size = 0;
    for (const auto& [path, file] : layer.files) {
        const auto stamp = file.source.empty() ? file.node.data : change_stamp(file.source);
        if (!stamp) return std::nullopt;
        (plan.generated[path] = file.node).data = *stamp;
        size += file.size;
    }
    return size >= worth_remembering ? std::optional(plan) : std::nullopt;
}

LayerRecord record_of(const FileLayer& layer, const CollectInputs& inputs) {
    const auto stamped = inputs.book != nullptr ? stamped_plan(layer) : std::nullopt;
    if (const auto known = stamped ? inputs.book->record(*stamped) : std::nullopt) return *known;
    NullSink nowhere;
    auto record = pack_files(layer, inputs.threads, nowhere);
    if (stamped) inputs.book->remember(*stamped, record);
    return record;
}

void set_default_command(Request& request) {
    if (request.config.command || request.config.entrypoint) return;
    const auto scripts = Pyproject(request.project).scripts();
    if (scripts.size() == 1) request.config.command = Strings{scripts.begin()->first};
}

}  // namespace

LayerRecord pack_files(const FileLayer& layer, unsigned threads, Sink& out) {
    LayerPlan plan{.compression = layer.compression};
    PackOptions options{threads};
    for (const auto& entry : layer.files) {
        const auto& file = entry.second;
        plan.generated[entry.first] = file.node;
        if (file.source.empty()) continue;
        options.streamed[entry.first] = {file.size, [&file](Sink& sink) {
                                             File opened(file.source);
                                             if (opened.size() != file.size)
                                                 throw Error("{} changed during the build", file.source.string());
                                             opened.copy(0, file.size, sink);
                                         }};
    }
    const auto packed = pack_layer(plan, nullptr, options, out);
    return {packed.blob, packed.diff_id.value()};
}

ImagePlan collect_files(ImagePlan image, const CollectInputs& inputs) {
    auto& request = image.request;
    if (request.project.empty() && request.copies.empty()) return image;
    if (!request.project.empty() && !fs::exists(request.project / "pyproject.toml"))
        throw Error("the project {} is not here, and no lock holds its files", request.project.string()).usage();
    const auto project =
        request.project.empty() ? HostTree() : project_files(request.project, inputs.cache, inputs.reporter);

    auto content = image.default_tag;
    for (auto& plan : image.platforms) {
        for (const auto& copy : request.copies) {
            plan.file_layers.push_back({"copy to " + copy.destination.absolute(),
                                        on_base(copied_files(copy, image, plan.base, inputs), plan.base),
                                        request.compression});
        }
        if (!request.project.empty()) add_project_layers(project, request, plan);
        for (auto& layer : plan.file_layers) {
            layer.record = record_of(layer, inputs);
            content += layer.record.diff_id.hex();
        }
    }

    if (!request.project.empty()) set_default_command(request);
    const auto stem = image.default_tag.substr(0, request.is_application() ? image.default_tag.rfind('-') : 119);
    image.default_tag = stem + "-" + Digest::of(content).hex().substr(0, 8);
    return image;
}

}  // namespace cudalayer
