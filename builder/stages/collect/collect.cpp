#include "builder/stages/collect/collect.hpp"

#include "builder/model/files/member_scope.hpp"
#include "builder/model/project/project_layout.hpp"
#include "builder/stages/collect/file_layers.hpp"
#include "builder/stages/collect/file_stack.hpp"
#include "layers/python/compiler.hpp"

namespace cudalayer {
namespace {

// A project's files of this size go into a layer below its code, so that an edit does not push them again.
constexpr std::uint64_t large_file = 100'000;
constexpr std::uint64_t largest_source = 16'000'000;

FileInputs file_inputs(const ImagePlan& image, const FileRules& rules, const CollectInputs& inputs) {
    FileInputs found{.request = image.request,
                     .code_root = code_root(image.request),
                     .rules = rules,
                     .cache = fs::weakly_canonical(full_path(inputs.cache)),
                     .logs = redirected_outputs(),
                     .threads = inputs.threads};
    for (const auto& folder : inputs.wheel_folders)
        found.wheel_folders.push_back(fs::weakly_canonical(full_path(folder)));
    for (const auto& plan : image.platforms) {
        for (const auto& part : plan.packages()) found.installed_wheels.insert(part.wheel.file);
        for (const auto& layer : plan.components()) found.installed_wheels.insert(layer.part().wheel.file);
    }
    return found;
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

Tree bytecode_of(const HostTree& files, const std::string& python) {
    Tree sources;
    for (const auto& [path, file] : files) {
        if (path.str().ends_with(".py") && file.has_source() && file.size <= largest_source)
            sources[path] = Node::file(read_file(file.source(), largest_source));
    }
    return PythonCompiler(python).compile(sources);
}

VenvInstall venv_of(const Request& request, const PlatformPlan& plan) {
    return {request.venv.value_or(default_venv), plan.python_target().python};
}

// What the members of the workspace add to the venv.
struct InstalledMembers {
    Tree files;
    VenvContents contents;  // with the wheels' projects too
};

InstalledMembers install_members(const fs::path& root, const Request& request, const PlatformPlan& plan) {
    InstalledMembers installed;
    const auto venv = venv_of(request, plan);
    for (const auto& member : plan.members) {
        const Pyproject own(root / member.folder.str());
        graft(installed.files, {}, own.editable_install(project_root / member.folder, venv, member.version));
        installed.contents.projects.insert(own.name());
        installed.contents.editable[own.path_file(venv)] = project_root / member.folder;
    }
    for (const auto& part : plan.venv_parts(request))
        installed.contents.projects.insert(WheelName::parse(part.wheel.file).project);
    return installed;
}

// An image of a workspace's root gets the whole folder, and one of some members only those that it installs.
ChosenFiles chosen_of_project(const ImagePlan& image, const FileInputs& inputs) {
    const auto& root = inputs.code_root;
    if (image.request.packages.empty() && root == image.request.project) return project_files(inputs);
    std::set<ImagePath> wanted;
    for (const auto& plan : image.platforms) {
        for (const auto& member : plan.members) wanted.insert(member.folder);
    }
    std::set<ImagePath> others;
    const Workspace workspace(root);
    for (const auto& [name, member] : workspace.members())
        others.insert(path_within(member.folder(), root).value_or(""));
    const MemberScope scope(root, wanted, others);
    return project_files(inputs, &scope);
}

// Its packages would be installed, and nothing of it would import.
void check_members_go_in(const ImagePlan& image, const HostTree& files) {
    std::set<std::string> absent;
    for (const auto& plan : image.platforms) {
        for (const auto& member : plan.members) {
            const auto place = project_root / member.folder;
            const auto fills_it = [&](const Copy& copy) {
                return copy.destination == place || copy.destination.is_below(place);
            };
            const auto [first, end] = entries_below(files, member.folder);
            if (first == end && !member.folder.is_root() && std::ranges::none_of(image.request.copies, fills_it))
                absent.insert(member.folder.str());
        }
    }
    if (absent.empty()) return;
    throw Error("these projects are installed, but all of their files are left out")
        .listing({absent.begin(), absent.end()})
        .hint("take them out of .dockerignore and .gitignore, or leave them out with --skip")
        .usage();
}

void add_project(const HostTree& project, const Tree& installed, const Request& request, const PlatformPlan& plan,
                 FileStack& stack) {
    HostTree data;
    HostTree code;
    for (const auto& [path, file] : project) {
        const bool is_data = file.size >= large_file && !matches_any(path.name(), {"*.py", "*.lock", "*.toml"});
        (is_data ? data : code)[project_root / path] = file;
    }
    if (request.bytecode) add_generated(code, bytecode_of(code, plan.python_target().python));
    stack.add_project(std::move(data), std::move(code), installed);
}

// A --copy of that very file brings it back, and tells of it.
void drop_copied_credentials(std::vector<LeftOut>& left_out, const FileInputs& inputs) {
    for (const auto& copy : inputs.request.copies) {
        std::erase_if(left_out, [&](const LeftOut& item) {
            return item.is_secret() && inputs.code_root / item.path.str() == copy.source;
        });
    }
}

void set_default_command(Request& request) {
    if (request.config.command || request.config.entrypoint) return;
    const auto project = main_project(request);
    const auto scripts = project ? project->scripts() : Scripts();
    if (scripts.size() == 1) request.config.default_command = Strings{scripts.begin()->first};
}

void check_layer_count(const ImagePlan& image, const PlatformPlan& plan, BaseReader& bases) {
    constexpr std::size_t most_that_docker_takes = 125;
    const auto count = bases.layer_count(image.request.base, plan) + plan.layers.size() - (plan.base_id() ? 1 : 0);
    if (count <= most_that_docker_takes || image.request.copies.empty()) return;
    throw Error("the image would have {} layers, which is over the limit of {}", count, most_that_docker_takes)
        .hint("copy less, or mount it when the image runs")
        .usage();
}

// Returns text that tells the layers' content apart.
std::string add_records(ImagePlan& image, const CollectInputs& inputs) {
    std::string content;
    for (auto& plan : image.platforms) {
        for (auto& layer : plan.layers) {
            auto* files = std::get_if<FileLayer>(&layer.content);
            if (files == nullptr) continue;
            add_record(*files, inputs);
            // The request says all there is to say of what changes in the base.
            if (layer.role != Role::BaseChanges) content += files->record.diff_id.hex();
        }
    }
    return content;
}

FileReport report_of(ChosenFiles chosen, std::optional<Copy> copy, FileStack::CopiedFiles files) {
    return {.copy = std::move(copy),
            .files = std::move(files),
            .left_out = std::move(chosen.left_out),
            .untracked = std::move(chosen.untracked),
            .credentials = std::move(chosen.credentials)};
}

}  // namespace

Collected collect_files(ImagePlan image, const CollectInputs& inputs) {
    auto& request = image.request;
    if (!request.is_application() && request.copies.empty() && request.writable.empty()) return {std::move(image)};
    const bool has_project = !request.project.empty();
    if (has_project && !fs::is_directory(request.project))
        throw Error("the project {} is not here, and no lock holds its files", request.project.string()).usage();

    const FileRules rules(inputs.specs);
    const auto choosing = file_inputs(image, rules, inputs);
    auto project = has_project ? chosen_of_project(image, choosing) : ChosenFiles();
    check_members_go_in(image, project.files);
    std::vector<ChosenFiles> copies;
    copies.reserve(request.copies.size());
    for (const auto& copy : request.copies) copies.push_back(chosen_for(copy, choosing));

    std::vector<FileStack::CopiedFiles> copied;
    for (auto& plan : image.platforms) {
        auto members = install_members(choosing.code_root, request, plan);
        FileStack stack(image, plan, members.contents, inputs.bases, inputs.wheels, inputs.reporter);
        if (has_project) add_project(project.files, members.files, request, plan, stack);
        const bool is_last = &plan == &image.platforms.back();
        for (std::size_t i = 0; i < copies.size(); ++i)
            stack.add_copy(request.copies[i], is_last ? std::exchange(copies[i].files, {}) : copies[i].files);
        copied = stack.finish();
        check_layer_count(image, plan, inputs.bases);
    }

    std::vector<FileReport> reports;
    if (has_project) {
        set_default_command(request);
        drop_copied_credentials(project.left_out, choosing);
        auto files = std::make_shared<const HostTree>(std::exchange(project.files, {}));
        reports.push_back(report_of(std::move(project), std::nullopt, {files}));
    }
    for (std::size_t i = 0; i < copies.size(); ++i)
        reports.push_back(report_of(std::move(copies[i]), request.copies[i], copied[i]));
    if (const auto content = add_records(image, inputs); !content.empty()) image.add_to_tag(content);
    return {std::move(image), std::move(reports)};
}

}  // namespace cudalayer
