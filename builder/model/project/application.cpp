#include "builder/model/project/application.hpp"

#include "builder/model/project/pinned_requirements.hpp"
#include "builder/model/project/project_layout.hpp"
#include "builder/model/project/python_choice.hpp"
#include "builder/model/project/staleness.hpp"

namespace cudalayer {
namespace {

using Source = LockedPackage::Source;

void check_python(const Request& request, const fs::path& file, const PythonLock& lock, const PythonTarget& target) {
    if (lock.pythons.allows_python(target)) return;
    throw Error("{} is for Python {}, but the base {} has {}", file.filename().string(), lock.pythons.str(),
                request.base.str(), target.version())
        .hint("choose a base such as python:{}-slim", python_to_use(lock.pythons))
        .usage();
}

// A uv.lock of the project's own says whether the project is installed. No other lock need list it.
void add_project(const Request& request, const fs::path& file, PythonLock& lock) {
    const auto is_project = [&](const LockedPackage& each) {
        return each.is_folder() && full_path(file.parent_path() / each.location) == request.project;
    };
    if (request.project.empty() || std::any_of(lock.packages.begin(), lock.packages.end(), is_project)) return;
    if (!request.packages.empty() && file.parent_path() == code_root(request)) return;
    lock.packages.push_back(
        {.name = Pyproject(request.project).name(), .source = Source::Editable, .location = request.project.string()});
}

// Where the package's sources lie in the image's copy of the project, if they can be used as they are.
std::optional<ImagePath> member_folder(const fs::path& root, const fs::path& folder, const LockedPackage& package) {
    auto member = root.empty() || !package.is_folder() ? std::nullopt : path_within(folder, root);
    if (!member) return std::nullopt;
    const Pyproject project(folder);
    // A folder of scripts is the one project that has no name and no pyproject.toml.
    if (!project.exists() && !package.name.empty()) return std::nullopt;
    return package.source == Source::Virtual || !project.is_compiled() ? member : std::nullopt;
}

void sort_out(const Request& request, std::vector<LockedPackage> packages, Application& application) {
    const auto root = code_root(request);
    for (auto& package : packages) {
        const auto folder =
            package.location.empty() ? fs::path() : full_path(application.file.parent_path() / package.location);
        const bool is_own = package.source == Source::Editable || package.source == Source::Virtual;
        if (matches_any(package.name, application.skip_globs)) {
            application.skipped.push_back(package.name);
        } else if (const auto member = member_folder(root, folder, package)) {
            application.members.push_back({*member, package.version, package.name});
        } else if (is_own && request.project.empty()) {
            if (package.source == Source::Editable) application.left_out.push_back(package.name);
        } else if (package.source != Source::Virtual) {
            if (!contains(package.location, "://")) package.location = folder.string();
            application.lock.packages.push_back(std::move(package));
        }
    }
}

}  // namespace

Choices choices_of(const Request& request) {
    Choices choices{.extras = request.extras,
                    .groups = request.groups,
                    .with_dev = !request.no_dev && !request.is_application(),
                    .all_extras = request.all_extras,
                    .no_groups = request.no_groups,
                    .packages = request.packages};
    if (request.no_dev) choices.no_groups.insert("dev");
    return choices;
}

Application read_application(const Request& request, const PythonTarget& target) {
    Application application{.file = python_lock_of(request),
                            .skip_globs = {request.skipped.begin(), request.skipped.end()}};
    const auto& file = application.file;
    auto choices = choices_of(request);
    if (file.parent_path() == code_root(request)) choices.project = request.project;

    const auto top = parse_python_lock(file);
    // A stale lock may lack what is chosen of it, and then that is the error to give.
    if (top) check_recorded_inputs(file, *top, !choices.project.empty());
    if (!top) application.requirements = read_requirements(file, target);
    auto lock = top ? select_from_lock(*top, file.parent_path(), target, choices)
                    : lock_of(application.requirements.value_or(PythonFile()), file, request.project, target);
    check_python(request, file, lock, target);
    add_project(request, file, lock);
    check_requirements_are_met(file, top, lock, choices, target);

    auto packages = std::exchange(lock.packages, {});
    application.lock = std::move(lock);
    sort_out(request, std::move(packages), application);
    return application;
}

}  // namespace cudalayer
