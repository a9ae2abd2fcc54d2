#include "builder/model/project/pinned_requirements.hpp"

#include "builder/model/project/pyproject.hpp"
#include "layers/python/wheel_name.hpp"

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
        if (fragment.starts_with("sha256=")) file.pin = Pin::checked(name, split(fragment, "=&").back(), 0);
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

// pip counts a path from where it runs, which most often is the folder of the file or of the project.
LockedPackage package_on(const UnnamedLine& line, const fs::path& project) {
    const bool has_name = matches(line.location, "* @ *");
    const auto location = has_name ? url_in_requirement(line.location) : line.location;
    LockedPackage package{.extras = line.extras};
    Strings places = {line.beside.string()};
    if (!project.empty() && !(location.starts_with("..") || Pyproject(full_path(line.beside / location)).exists()))
        places.insert(places.begin(), project.string());
    for (const auto& place : places) {
        take_location(replace_all(location, "\\", "/"), place, package);
        if (package.source == Source::Folder) break;
    }

    if (package.source == Source::Folder) {
        package.name = Pyproject(package.location).name();
        // A setup.py tells its project's name only when it is run.
        if (package.name.empty()) package.name = normalise_name(fs::path(package.location).filename().string());
        if (line.is_editable) package.source = Source::Editable;
    } else {
        const auto egg = split_once(split_once(location, "egg=").second, "&").first;
        package.name = has_name ? Requirement::parse(line.location).name : normalise_name(egg);
    }
    return package;
}

// False where the line gives the package a second version.
bool take_line(const Dependency& dependency, const fs::path& folder, LockedPackage& package) {
    const auto& requirement = dependency.requirement;
    package.name = requirement.name;
    if (!dependency.url.empty()) take_location(dependency.url, folder, package);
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
    Strings loose;
    std::map<std::string, LockedPackage> packages;
    for (const auto& line : requirements.unnamed) {
        auto package = package_on(line, project);
        if (package.name.empty() && line.is_editable && project.empty()) {
            package = {.name = line.where, .source = Source::Editable};
        }
        if (package.name.empty()) {
            const bool is_absent = !contains(package.location, "://") && !fs::exists(package.location);
            loose.push_back(line.where +
                            (is_absent ? " names a path that is not there" : " names no package and version"));
        } else {
            packages[package.name] = std::move(package);
        }
    }
    for (const auto& dependency : requirements.dependencies) {
        const auto& name = dependency.requirement.name;
        if (!dependency.only_constrains && !take_line(dependency, file.parent_path(), packages[name]))
            loose.push_back(name + " is pinned twice");
    }

    PythonLock lock;
    for (const auto& [name, package] : packages) {
        if (package.version.empty() && package.source == Source::Files)
            loose.push_back(name + " is not pinned with ==");
        lock.packages.push_back(package);
    }
    if (loose.empty()) return lock;
    throw Error("{} is not a lock", file.filename().string())
        .listing(loose)
        .hint("{}", compile_command(file, target))
        .usage();
}

std::string compile_command(const fs::path& file, const PythonTarget& target) {
    return fmt::format(
        "run `uv pip compile --generate-hashes {} --universal --python-version {} -o pinned.txt`, and pass --install "
        "pinned.txt",
        shell_word(fs::proximate(file).string()), target.python);
}

}  // namespace cudalayer
