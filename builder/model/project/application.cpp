#include "builder/model/project/application.hpp"

#include "builder/model/project/pyproject.hpp"

namespace cudalayer {
namespace {

using Source = LockedPackage::Source;

constexpr std::uint64_t max_version_file_size = 10'000;

// It may hold "3.12.4" or "cpython@3.12", below comments.
std::string pinned_python(const fs::path& file) {
    for (const auto& line : split(read_text(file, max_version_file_size), "\n")) {
        if (line[0] == '#') continue;
        const auto words = split(replace_all(replace_all(lower(line), "cpython", ""), "python", ""), "@- ");
        const auto version = Version::try_parse(words.empty() ? "" : words[0]);
        if (version && version->release.size() >= 2) return version->series();
        throw Error("{}: '{}' is not a version of CPython such as 3.12", file.string(), line)
            .hint("pass --python X.Y or --base")
            .usage();
    }
    return "";
}

bool allows_series(const std::string& requires_python, const std::string& series) {
    const auto specifier = Specifier::parse(requires_python);
    for (int patch = 0; patch < 100; ++patch) {
        if (specifier.allows(Version::parse(fmt::format("{}.{}", series, patch)))) return true;
    }
    return false;
}

// The oldest that is allowed, since `uv init` writes the author's own version as the lower bound.
std::string oldest_python(const std::string& requires_python) {
    auto usual = PythonTarget().python;
    const bool has_lower_bound = !allows_series(requires_python, "3.0");
    if (!has_lower_bound && allows_series(requires_python, usual)) return usual;
    for (int minor = 8; minor < 50; ++minor) {
        if (auto series = fmt::format("3.{}", minor); allows_series(requires_python, series)) return series;
    }
    throw Error("no Python from 3.8 on fits requires-python '{}'", requires_python).usage();
}

std::string default_python(const Request& request) {
    if (!request.python.empty()) return Version::parse(request.python).series();
    const auto folder = request.project.empty() ? request.install.parent_path() : request.project;
    if (fs::exists(folder / ".python-version")) {
        if (auto pinned = pinned_python(folder / ".python-version"); !pinned.empty()) return pinned;
    }
    if (!request.project.empty()) return oldest_python(Pyproject(folder).requires_python());
    const auto lock = read_python_lock(python_lock_of(request), {}, {});
    return oldest_python(lock ? lock->requires_python : "");
}

std::string relock_command(const fs::path& file) {
    const auto name = file.filename().string();
    if (name == "uv.lock") return "uv lock";
    return name == "poetry.lock" ? "poetry lock" : "uv export -o " + shell_word(name);
}

PythonLock lock_of(const PythonFile& requirements, const fs::path& file) {
    Strings loose;
    for (const auto& line : requirements.unread) {
        if (!contains(requirements.editable, line)) loose.push_back(line + " names no package and version");
    }
    std::map<std::string, LockedPackage> packages;
    for (const auto& dependency : requirements.dependencies) {
        const auto& requirement = dependency.requirement;
        if (dependency.only_constrains) continue;
        auto& package = packages[requirement.name];
        package.name = requirement.name;
        if (requirement.by_url) package.source = Source::Archive;
        if (!dependency.wheel.empty())
            package.files = {{.pin = {dependency.wheel.filename().string()}, .path = dependency.wheel}};

        const auto pinned = Version::try_parse(join(split(requirement.specifier.str(), "="), ""));
        if (!pinned || !requirement.specifier.is_exact()) continue;
        if (!package.version.empty() && Version::parse(package.version) != *pinned)
            loose.push_back(requirement.name + " is pinned twice");
        package.version = pinned->str();
    }

    PythonLock lock;
    for (const auto& [name, package] : packages) {
        if (package.version.empty() && package.source == Source::Files)
            loose.push_back(name + " is not pinned with ==");
        lock.packages.push_back(package);
    }
    if (loose.empty()) return lock;
    throw Error("{} is not a lock", file.filename().string()).listing(loose).hint("{}", compile_command(file)).usage();
}

// What a project requires and its lock does not give.
void add_stale(const Pyproject& project, const LockedPackage& own, const PythonLock& lock,
               const std::set<std::string>& extras, const std::set<std::string>& overridden, const PythonTarget& target,
               Strings& stale) {
    for (const auto& line : project.dependencies(extras)) {
        const auto wanted = with_context("pyproject.toml", [&] { return Requirement::parse(line); });
        if (!marker_holds(wanted.marker, target) || overridden.contains(wanted.name) || wanted.name == own.name)
            continue;

        const auto found = std::find_if(lock.packages.begin(), lock.packages.end(),
                                        [&](const auto& each) { return each.name == wanted.name; });
        const auto lacks = [&](const std::string& extra) {
            return own.locked_with && !own.locked_with->contains(fmt::format("{}[{}]", wanted.name, extra));
        };
        if (found == lock.packages.end() || std::any_of(wanted.extras.begin(), wanted.extras.end(), lacks)) {
            stale.push_back(fmt::format("{} requires {}, which the lock lacks", own.name, wanted.str()));
        } else if (const auto version = Version::try_parse(found->version);
                   version && found->source == Source::Files && !wanted.specifier.allows(*version)) {
            stale.push_back(fmt::format("{} requires {}, and the lock has {}", own.name, wanted.str(), found->version));
        }
    }
}

bool is_folder(const LockedPackage& package) {
    return package.source == Source::Editable || package.source == Source::Folder || package.source == Source::Virtual;
}

void check_fresh(const Request& request, const fs::path& file, const PythonLock& lock, const PythonTarget& target) {
    const auto overridden = Pyproject(file.parent_path()).overridden();
    Strings stale;
    for (const auto& package : lock.packages) {
        if (!is_folder(package)) continue;
        const auto folder = full_path(file.parent_path() / package.location);
        const auto extras = folder == file.parent_path() ? request.extras : std::set<std::string>();
        add_stale(Pyproject(folder), package, lock, extras, overridden, target, stale);
    }
    if (stale.empty()) return;
    throw Error("{} is older than pyproject.toml", file.filename().string())
        .listing(stale)
        .hint("`{}` mends it", relock_command(file))
        .usage();
}

// Only a uv.lock always lists the project itself.
void add_project(const Request& request, const fs::path& file, PythonLock& lock) {
    const auto is_project = [&](const LockedPackage& each) {
        return is_folder(each) && full_path(file.parent_path() / each.location) == request.project;
    };
    if (request.project.empty() || std::any_of(lock.packages.begin(), lock.packages.end(), is_project)) return;
    lock.packages.push_back(
        {.name = Pyproject(request.project).name(), .source = Source::Editable, .location = request.project.string()});
}

// Where the package's sources lie in the project, if they can be used as they are.
std::optional<ImagePath> member_folder(const Request& request, const fs::path& folder, const LockedPackage& package) {
    auto member = path_within(folder, request.project);
    if (!member || !fs::exists(folder / "pyproject.toml")) return std::nullopt;
    if (package.source != Source::Virtual && Pyproject(folder).is_compiled()) return std::nullopt;
    return member;
}

}  // namespace

std::string compile_command(const fs::path& file) {
    return fmt::format("`uv pip compile --generate-hashes {} -o pinned.txt` writes a file that will do",
                       shell_word(fs::proximate(file).string()));
}

std::optional<std::string> application_name(const Request& request) {
    if (!request.is_application()) return std::nullopt;
    constexpr std::size_t longest = 100;
    const auto name =
        request.project.empty() ? "" : normalise_name(Pyproject(request.project).name().substr(0, longest));
    return is_word(name, "-") ? name : "app";
}

fs::path python_lock_of(const Request& request) {
    if (!request.install.empty()) {
        if (is_readable_file(request.install)) return request.install;
        throw Error("{} {}: there is no such file", request.source_of("install", "--install"), request.install.string())
            .usage();
    }
    for (const auto* name : {"uv.lock", "pylock.toml", "poetry.lock"}) {
        if (fs::exists(request.project / name)) return request.project / name;
    }
    throw Error("{} has no uv.lock, pylock.toml or poetry.lock", request.project.string())
        .hint("`uv lock` writes one, and --install names another file. A workspace is built from its root")
        .usage();
}

Request with_defaults(Request request) {
    if (!request.is_application()) return request;
    if (!request.base_is_named) request.base = ImageName::parse("python:" + default_python(request) + "-slim", {});
    request.base_is_named = true;
    if (!request.venv) request.venv = default_venv;
    if (!request.config.workdir && !request.project.empty()) request.config.workdir = project_root;
    return request;
}

Application read_application(const Request& request, const PythonTarget& target) {
    const auto file = python_lock_of(request);
    Application application{.skip_globs = {request.skipped.begin(), request.skipped.end()}};
    auto lock = read_python_lock(file, target, {.extras = request.extras, .groups = request.groups, .with_dev = false});
    if (!lock) {
        const auto& requirements = application.requirements.emplace(read_requirements(file, target));
        lock = lock_of(requirements, file);
        if (request.project.empty()) application.left_out = requirements.editable;
    }
    if (!allows_series(lock->requires_python, target.python)) {
        throw Error("{} is for Python {}, but the base {} has {}", file.filename().string(), lock->requires_python,
                    request.base.str(), target.python)
            .hint("choose a base such as python:{}-slim", oldest_python(lock->requires_python))
            .usage();
    }
    add_project(request, file, *lock);
    check_fresh(request, file, *lock, target);

    application.lock = *lock;
    application.lock.packages.clear();
    for (auto& package : lock->packages) {
        const auto folder = full_path(file.parent_path() / package.location);
        const bool is_own = package.source == Source::Editable || package.source == Source::Virtual;
        const auto member =
            is_folder(package) && !request.project.empty() ? member_folder(request, folder, package) : std::nullopt;
        if (matches_any(package.name, application.skip_globs)) {
            application.skipped.push_back(package.name);
        } else if (member) {
            application.members.push_back({*member, package.version});
        } else if (is_own && request.project.empty()) {
            if (package.source == Source::Editable) application.left_out.push_back(package.name);
        } else if (package.source != Source::Virtual) {
            if (!package.location.empty() && !contains(package.location, "://")) package.location = folder.string();
            application.lock.packages.push_back(std::move(package));
        }
    }
    return application;
}

}  // namespace cudalayer
