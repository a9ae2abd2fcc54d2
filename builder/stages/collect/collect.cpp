#include "builder/stages/collect/collect.hpp"

#include "builder/model/project/pyproject.hpp"
#include "builder/stages/collect/file_layers.hpp"
#include "layers/python/compiler.hpp"
#include "layers/toolkit/wheel_facts.hpp"
#include "layers/util/safe_name.hpp"

namespace cudalayer {
namespace {

// A project's files of this size go into a layer below its code, so that an edit does not push them again.
constexpr std::uint64_t large_file = 100'000;
constexpr std::uint64_t largest_source = 16'000'000;

FileInputs file_inputs(const ImagePlan& image, const FileRules& rules, const CollectInputs& inputs) {
    FileInputs found{.request = image.request,
                     .rules = rules,
                     .cache = fs::weakly_canonical(full_path(inputs.cache)),
                     .logs = redirected_outputs(),
                     .threads = inputs.threads};
    for (const auto& folder : inputs.wheel_folders)
        found.wheel_folders.push_back(fs::weakly_canonical(full_path(folder)));
    for (const auto& plan : image.platforms) {
        for (const auto& part : plan.packages()) found.installed_wheels.insert(part.wheel.file);
        for (const auto& layer : plan.layers) found.installed_wheels.insert(layer.part().wheel.file);
    }
    return found;
}

// As with a Dockerfile's COPY, a file goes into a folder under its own name.
ImagePath place_of_file(const Copy& copy, const Request& request, const PlannedBase& base) {
    bool is_folder = copy.into_folder || (copy.destination == project_root && !request.project.empty());
    if (base.facts) {
        const auto held = base.facts->paths.find(base.facts->real_folder(copy.destination));
        is_folder = is_folder || (held != base.facts->paths.end() && held->second.kind == Node::Kind::Folder);
    }
    auto path = is_folder ? copy.destination / copy.source.filename().string() : copy.destination;
    if (const auto fault = fault_in_name(path.str()); !fault.empty()) {
        throw Error("--copy {}: {}", copy.source.string(), fault)
            .hint("give it another name in the destination")
            .usage();
    }
    return path;
}

void check_something_goes_in(const Copy& copy, const ChosenFiles& chosen) {
    const auto is_folder = [](const auto& entry) { return entry.second.node.kind == Node::Kind::Folder; };
    if (!std::all_of(chosen.files.begin(), chosen.files.end(), is_folder)) return;
    for (const auto& item : chosen.left_out) {
        if (!item.is_secret() && item.reason != LeftOut::Reason::DockerIgnore) continue;
        throw Error("--copy {}: each of its files is left out, such as {}", copy.source.string(), item.path.str())
            .hint("{}", item.is_secret()
                            ? "that is a credential, which goes in only by a --copy of that very file"
                            : "a .dockerignore names it. A line that names the folder itself would not count")
            .usage();
    }
}

// A folder gives what it holds, and is there even if that is nothing. A file is the root of its tree.
ChosenFiles chosen_for(const Copy& copy, const FileInputs& inputs) {
    if (fs::is_regular_file(copy.source)) return copied_file(copy.source, inputs);
    if (!fs::is_directory(copy.source)) throw Error("--copy {}: it is no file or folder", copy.source.string()).usage();
    auto chosen = copied_folder(copy, inputs);
    check_something_goes_in(copy, chosen);
    chosen.files[{}] = {Node::folder()};
    return chosen;
}

FileReport add_copy_layers(const Copy& copy, const FileInputs& inputs, ImagePlan& image) {
    auto chosen = chosen_for(copy, inputs);
    const bool is_folder = chosen.files.at({}).node.kind == Node::Kind::Folder;
    for (auto& plan : image.platforms) {
        const auto place = is_folder ? copy.destination : place_of_file(copy, image.request, plan.base);
        auto files = &plan == &image.platforms.back() ? std::exchange(chosen.files, {}) : chosen.files;
        plan.file_layers.push_back({.name = "copy to " + copy.destination.absolute(),
                                    .files = placed_on_base(std::move(files), place, plan.base),
                                    .compression = image.request.compression});
    }
    return {.copy = copy,
            .files = image.platforms[0].file_layers.back().files,
            .left_out = std::move(chosen.left_out),
            .credentials = std::move(chosen.credentials)};
}

void add_generated(HostTree& files, const Tree& generated) {
    for (const auto& [path, node] : generated) files[path] = {.node = node, .size = node.data.size()};
}

Tree bytecode_of(const HostTree& files, const std::string& python) {
    Tree sources;
    for (const auto& [path, file] : files) {
        if (path.str().ends_with(".py") && file.has_source() && file.size <= largest_source)
            sources[path] = Node::file(read_file(file.source(), largest_source));
    }
    return PythonCompiler(python).compile(sources);
}

void add_project_layers(const HostTree& project, const Request& request, PlatformPlan& plan) {
    HostTree data;
    HostTree code;
    for (const auto& [path, file] : project) {
        const bool is_data = file.size >= large_file && !matches_any(path.name(), {"*.py", "*.lock", "*.toml"});
        (is_data ? data : code)[project_root / path] = file;
    }

    const VenvInstall venv{request.venv.value_or(default_venv),
                           python_target(request, plan.platform, plan.base).python};
    if (request.bytecode) add_generated(code, bytecode_of(code, venv.python));
    for (const auto& member : plan.members) {
        const Pyproject own(request.project / member.folder.str());
        add_generated(code, own.editable_install(project_root / member.folder, venv, member.version));
    }
    if (!data.empty()) {
        plan.file_layers.push_back({.name = "project's large files",
                                    .files = placed_on_base(std::move(data), {}, plan.base),
                                    .compression = request.compression});
    }
    if (!code.empty()) {
        plan.file_layers.push_back({.name = "project",
                                    .files = placed_on_base(std::move(code), {}, plan.base),
                                    .compression = request.compression.for_small_files(),
                                    .is_code = true});
    }
}

void set_default_command(Request& request) {
    if (request.config.command || request.config.entrypoint) return;
    const auto scripts = Pyproject(request.project).scripts();
    if (scripts.size() == 1) request.config.command = Strings{scripts.begin()->first};
}

// Returns text that tells the layers' content apart.
std::string add_records(ImagePlan& image, const CollectInputs& inputs) {
    std::string content;
    for (auto& plan : image.platforms) {
        for (auto& layer : plan.file_layers) {
            add_record(layer, inputs);
            content += layer.record.diff_id.hex();
        }
    }
    return content;
}

}  // namespace

Collected collect_files(ImagePlan image, const CollectInputs& inputs) {
    auto& request = image.request;
    const bool has_project = !request.project.empty();
    if (!has_project && request.copies.empty()) return {std::move(image)};
    if (has_project && !fs::exists(request.project / "pyproject.toml"))
        throw Error("the project {} is not here, and no lock holds its files", request.project.string()).usage();

    const FileRules rules(inputs.specs);
    const auto choosing = file_inputs(image, rules, inputs);
    auto project = has_project ? project_files(choosing) : ChosenFiles();
    std::vector<FileReport> reports;
    reports.reserve(request.copies.size() + 1);
    for (const auto& copy : request.copies) reports.push_back(add_copy_layers(copy, choosing, image));
    if (has_project) {
        for (auto& plan : image.platforms) add_project_layers(project.files, request, plan);
        set_default_command(request);
        reports.insert(reports.begin(), {.files = std::make_shared<const HostTree>(std::move(project.files)),
                                         .left_out = std::move(project.left_out),
                                         .untracked = std::move(project.untracked),
                                         .credentials = std::move(project.credentials)});
    }

    const auto hash = Digest::of(image.default_tag + add_records(image, inputs)).hex().substr(0, 8);
    image.default_tag = request.is_application() ? hash : image.default_tag.substr(0, longest_tag_stem) + "-" + hash;
    return {std::move(image), std::move(reports)};
}

}  // namespace cudalayer
