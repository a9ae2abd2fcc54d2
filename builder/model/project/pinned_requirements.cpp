#include "builder/model/project/pinned_requirements.hpp"

#include "builder/model/project/pyproject.hpp"
#include "layers/python/wheel_name.hpp"
#include "layers/util/secrets.hpp"

namespace cudalayer {
namespace {

using Source = LockedPackage::Source;

void take_location(const std::string& location, const fs::path& folder, LockedPackage& package) {
    const auto [address, fragment] = split_once(location, "#");
    const auto path = path_in_file_url(location).value_or(contains(location, "://") ? "" : address);
    const auto name =
        path.empty() ? percent_decoded(name_of(split_once(address, "?").first)) : path.filename().string();
    if (const auto wheel = WheelName::try_parse(name)) {
        LockedFile file{.pin = {name}, .url = path.empty() ? address : "", .path = path.empty() ? path : folder / path};
        if (const auto hash = split_once(split_once(fragment, "sha256=").second, "&").first; !hash.empty())
            file.pin = Pin::checked(name, hash, 0);
        package.version = wheel->version.str();
        package.files = {file};
    } else if (path.empty()) {
        package.source =
            matches_any(location, {"git+*", "hg+*", "svn+*", "bzr+*"}) ? Source::Repository : Source::Archive;
        package.location = location;
    } else {
        package.location = full_path(folder / path).string();
        package.source = fs::is_directory(package.location) ? Source::Folder : Source::Archive;
    }
}

// As uv and PDM write it.
std::string with_project_root(const std::string& location, const fs::path& folder) {
    return replace_all(location, "${PROJECT_ROOT}", folder.generic_string());
}

// pip counts a path from where it runs, which most often is the folder of the file or of the project. The package has
// no name where only a build could tell it.
LockedPackage package_on(const UnnamedLine& line, const fs::path& project) {
    const bool has_name = matches(line.location, "* @ *");
    const auto location = replace_all(has_name ? url_in_requirement(line.location) : line.location, "\\", "/");
    const auto from = [&](const fs::path& folder) {
        LockedPackage package{.extras = line.extras};
        take_location(with_project_root(location, folder), folder, package);
        return package;
    };
    auto package = from(line.beside);
    // For "-e ." in requirements/prod.txt.
    const bool is_project = package.source == Source::Folder && (Pyproject(package.location).exists() ||
                                                                 fs::exists(fs::path(package.location) / "setup.py"));
    if (!is_project && !project.empty()) package = from(project);

    if (package.source == Source::Folder) package.name = Pyproject(package.location).name();
    if (package.source == Source::Folder && line.is_editable) package.source = Source::Editable;
    const auto egg = split_once(split_once(location, "egg=").second, "&").first;
    if (package.name.empty()) package.name = has_name ? Requirement::parse(line.location).name : normalise_name(egg);
    return package;
}

// Each fault with its remedy.
struct Faults {
    Strings lines;
    std::set<std::string> hints;

    void add(std::string line, std::string hint) {
        lines.push_back(std::move(line));
        hints.insert(std::move(hint));
    }
};

void add_unnamed(const UnnamedLine& line, const fs::path& project, std::map<std::string, LockedPackage>& packages,
                 Faults& faults) {
    auto package = package_on(line, project);
    // With no project, what is editable is left out, and the note names its line.
    if (package.name.empty() && line.is_editable && project.empty())
        package = {.name = line.where, .source = Source::Editable};
    if (!package.name.empty()) {
        packages[package.name] = std::move(package);
    } else if (!contains(package.location, "://") && !fs::exists(package.location)) {
        faults.add(line.where + " names a path that is not there",
                   "mend each path, which counts from the file's folder");
    } else if (package.location != project.string() || !Pyproject(project).exists()) {
        const auto source = contains(package.location, "://")
                                ? without_logins(without_any_login(package.location))
                                : (fs::path(".") / fs::proximate(package.location)).generic_string();
        faults.add(line.where + " names sources whose package only a build can name",
                   fmt::format("run `pip wheel --no-deps -w wheels {}`, and write that wheel's path on {}",
                               shell_word(source), line.where));
    }
}

// False where the line gives the package a second version.
bool take_line(const Dependency& dependency, const fs::path& folder, LockedPackage& package) {
    const auto& requirement = dependency.requirement;
    package.name = requirement.name;
    if (!dependency.url.empty()) take_location(with_project_root(dependency.url, folder), folder, package);
    if (!dependency.wheel.empty())
        package.files = {{.pin = {dependency.wheel.filename().string()}, .path = dependency.wheel}};
    // A line that names one file and one hash says which hash that file has.
    if (package.files.size() == 1 && dependency.files.size() == 1 && !dependency.url.empty())
        package.files[0].pin.sha256 = dependency.files[0].sha256;

    const auto pinned = Version::try_parse(join(split(requirement.specifier.str(), "="), ""));
    if (!pinned || !requirement.specifier.is_exact()) return true;
    const auto earlier = std::exchange(package.version, pinned->str());
    return earlier.empty() || Version::parse(earlier) == *pinned;
}

}  // namespace

PythonLock lock_of(const PythonFile& requirements, const fs::path& file, const fs::path& project,
                   const PythonTarget& target) {
    Faults faults;
    const auto compile = compile_command(requirements, file, target);
    std::map<std::string, LockedPackage> packages;
    for (const auto& line : requirements.unnamed) add_unnamed(line, project, packages, faults);
    for (const auto& dependency : requirements.dependencies) {
        const auto& name = dependency.requirement.name;
        if (!dependency.only_constrains && !take_line(dependency, file.parent_path(), packages[name]))
            faults.add(name + " is pinned twice", compile);
    }

    PythonLock lock;
    for (const auto& [name, package] : packages) {
        if (package.version.empty() && package.source == Source::Files)
            faults.add(name + " is not pinned with ==", compile);
        for (const auto& wheel : package.files) {
            if (WheelName::parse(wheel.pin.file).project != name)
                faults.add(fmt::format("{} is given the wheel {}", name, wheel.pin.file), "mend the name or the URL");
        }
        lock.packages.push_back(package);
    }
    if (faults.lines.empty()) return lock;
    throw Error("{} is not a lock", file.filename().string())
        .listing(faults.lines)
        .hint("{}", join(faults.hints, "; "))
        .usage();
}

std::string compile_command(const PythonFile& requirements, const fs::path& file, const PythonTarget& target) {
    // Without its indexes, the new file would send their packages' names elsewhere.
    const auto& indexes = requirements.indexes;
    const std::string keep = indexes.main || !indexes.extra.empty() ? " --emit-index-url" : "";
    return fmt::format(
        "run `uv pip compile --generate-hashes {} --universal --python-version {}{} -o pinned.txt`, and pass --install "
        "pinned.txt",
        shell_word(fs::proximate(file).string()), target.python,
        keep + (indexes.find_links.empty() ? "" : " --emit-find-links"));
}

}  // namespace cudalayer
