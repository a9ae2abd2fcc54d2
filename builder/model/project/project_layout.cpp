#include "builder/model/project/project_layout.hpp"

#include "builder/model/project/python_choice.hpp"
#include "layers/python/requirement.hpp"

namespace cudalayer {
namespace {

std::optional<fs::path> lock_in(const fs::path& folder, const Strings& names) {
    for (const auto& name : names) {
        if (fs::exists(folder / name)) return folder / name;
    }
    return std::nullopt;
}

std::optional<fs::path> find_lock(const Request& request) {
    if (!request.install.empty()) return request.install;
    const auto& project = request.project;
    const auto root = workspace_root(project);
    // uv pays no heed to a uv.lock that was left behind in a member's folder.
    const auto other = lock_in(project, {"pylock.toml", "poetry.lock"});
    if (auto shared = lock_in(root, {"uv.lock"}); shared && (root == project || !other)) return shared;
    if (const auto own = lock_in(project, {"uv.lock"}); own || other) return own ? own : other;
    // Beside a pyproject.toml that lists the dependencies, such a file may be for anything.
    return Pyproject(project).lists_dependencies() ? std::nullopt : lock_in(project, {"requirements.txt"});
}

ImageName python_image(const std::string& version) { return ImageName::parse("python:" + version + "-slim", {}); }

VersionRange allowed_pythons(const Request& request) {
    const auto file = python_lock_of(request);
    const bool has_project = !request.project.empty();
    const auto folder = has_project ? request.project : file.parent_path();
    auto allowed = has_project ? Workspace(code_root(request)).pythons() : VersionRange();
    if (const auto top = has_project ? std::nullopt : parse_python_lock(file)) allowed = pythons_of_lock(*top);
    const auto pinned = pinned_pythons(folder, has_project ? code_root(request) : folder);
    return pinned ? *pinned & allowed : allowed;
}

ImageName default_base(const Request& request, const ImageName* earlier) {
    if (!request.python.empty()) return python_image(Version::parse(request.python).series());
    const auto allowed = allowed_pythons(request);
    const auto python = earlier != nullptr ? python_in_name(*earlier) : std::nullopt;
    if (python && earlier->str() == python_image(*python).str() && allowed.allows_python(PythonTarget::of({}, *python)))
        return *earlier;
    return python_image(python_to_use(allowed));
}

}  // namespace

fs::path python_lock_of(const Request& request) {
    if (!request.install.empty() && !is_readable_file(request.install)) {
        throw Error("{} {}: there is no such file", request.source_of("install", "--install"), request.install.string())
            .usage();
    }
    if (auto file = find_lock(request)) return *file;
    const Pyproject project(request.project);
    if (!project.exists()) {
        throw Error("the folder {} has no pyproject.toml, requirements.txt or pylock.toml", request.project.string())
            .hint("--install names another file with its pinned requirements")
            .usage();
    }
    const auto folder = fs::proximate(request.project).generic_string();
    throw Error("{} has no uv.lock, pylock.toml or poetry.lock", workspace_root(request.project).string())
        .hint("`{} lock{}` writes one, and --install names another file, such as pinned requirements",
              project.tool("poetry").keys().empty() ? "uv" : "poetry",
              folder == "." ? "" : " --directory " + shell_word(folder))
        .usage();
}

fs::path code_root(const Request& request) {
    if (request.project.empty()) return {};
    auto root = workspace_root(request.project);
    return root != request.project && find_lock(request) == root / "uv.lock" ? root : request.project;
}

std::optional<Pyproject> main_project(const Request& request) {
    if (request.project.empty() || request.packages.size() > 1) return std::nullopt;
    if (request.packages.empty()) return Pyproject(request.project);
    const Workspace workspace(code_root(request));
    const auto member = workspace.members().find(*request.packages.begin());
    return member == workspace.members().end() ? std::nullopt : std::optional(member->second);
}

std::optional<std::string> application_name(const Request& request) {
    if (!request.is_application()) return std::nullopt;
    Strings names;
    if (request.packages.size() == 1) names.push_back(*request.packages.begin());
    if (!request.project.empty())
        names.insert(names.end(), {Pyproject(request.project).name(), request.project.filename().string()});
    for (const auto& typed : names) {
        constexpr std::size_t longest = 100;
        if (auto name = normalise_name(replace_all(typed.substr(0, longest), " ", "-")); is_word(name, "-"))
            return name;
    }
    return "app";
}

Request with_defaults(Request request, const ImageName* earlier_base) {
    if (!request.is_application()) return request;
    if (!request.base_is_named) request.base = default_base(request, earlier_base);
    request.base_is_named = true;
    if (!request.venv) request.venv = default_venv;
    // An application has no dev group anyway, unless --group brings it back.
    if (std::exchange(request.no_dev, false) && request.groups.contains("dev")) request.no_groups.insert("dev");
    if (!request.config.workdir && !request.project.empty()) {
        const auto own = request.packages.empty() ? path_within(request.project, code_root(request)) : std::nullopt;
        request.config.workdir = project_root / own.value_or(ImagePath());
    }
    return request;
}

std::optional<std::string> python_in_name(const ImageName& base) {
    const auto tag = split_once(base.where, "/python:").second;
    const auto version = Version::try_parse(split_once(tag, "-").first);
    return version && version->release.size() > 1 ? std::optional(version->str()) : std::nullopt;
}

}  // namespace cudalayer
