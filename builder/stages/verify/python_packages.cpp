#include "builder/stages/verify/python_packages.hpp"

#include "layers/python/dist_info.hpp"
#include "layers/python/layout.hpp"
#include "layers/python/marker.hpp"

namespace cudalayer {
namespace {

bool may_be_binary(std::string_view path) { return contains(path, ".so") || contains(path, "bin/"); }

// PREFIX/lib/pythonX.Y/site-packages has the prefix three levels up.
ImagePath prefix_of_site(const ImagePath& folder) { return folder.parent().parent().parent(); }

}  // namespace

bool is_package_description(const ImagePath& path) {
    return path.str().ends_with(".dist-info/METADATA") || path.str().ends_with(".dist-info/RECORD");
}

std::string abridged_description(const ImagePath& path, std::string_view text) {
    std::string kept;
    if (path.name() == "RECORD") {
        for (const auto& line : split(text, "\n")) kept += may_be_binary(line) ? line + "\n" : "";
        return kept;
    }
    for (const auto* field : {"Name", "Version", "Requires-Dist"}) {
        for (const auto& value : metadata_field(text, field)) kept += fmt::format("{}: {}\n", field, value);
    }
    return kept;
}

PythonPackages::PythonPackages(const System& system, const std::vector<ImagePath>& paths, const LoadRules& rules)
    : system_(system) {
    for (const auto& path : paths) {
        // Some packages vendor others, which Python does not import by those names.
        const bool is_vendored = folder_of(path).value_or(path.parent().parent()) != path.parent().parent();
        if (is_package_description(path) && path.name() == "METADATA" && !is_vendored &&
            !matches_any(path.str(), rules.unused))
            add(path.parent(), rules);
    }
}

void PythonPackages::add(const ImagePath& dist_info, const LoadRules& rules) {
    const auto metadata = system_.text((dist_info / "METADATA").absolute());
    const auto name = normalise_name(join(metadata_field(metadata, "Name")));
    const auto version = Version::try_parse(join(metadata_field(metadata, "Version")));
    if (name.empty() || !version) return;
    InstalledPackage package{.name = name,
                             .version = *version,
                             .folder = dist_info.parent(),
                             .framework = rules.framework(name, *version, system_.launch.platform)};
    for (const auto& line : metadata_field(metadata, "Requires-Dist")) {
        try {
            package.requirements.push_back(Requirement::parse(line));
        } catch (const Error&) {
            continue;  // old installers took lines that PEP 508 does not, and Python never reads them
        }
    }
    for (const auto& file : InstallRecord::paths_in(system_.text((dist_info / "RECORD").absolute()))) {
        if (!may_be_binary(file)) continue;
        package.binaries.emplace_back(package.folder.str() + "/" + file);
        owners_[package.binaries.back()] = packages_.size();
    }
    folders_.insert(package.folder);
    packages_.push_back(std::move(package));
}

const InstalledPackage* PythonPackages::owner(const ImagePath& file) const {
    const auto found = owners_.find(file);
    return found != owners_.end() ? &packages_[found->second] : nullptr;
}

std::optional<ImagePath> PythonPackages::folder_of(const ImagePath& file) const {
    for (const std::string_view name : {"/site-packages/", "/dist-packages/"}) {
        if (const auto at = file.str().find(name); at != std::string::npos)
            return file.str().substr(0, at + name.size());
    }
    const auto found =
        std::find_if(folders_.begin(), folders_.end(), [&](const auto& each) { return file.is_below(each); });
    return found != folders_.end() ? std::optional(*found) : std::nullopt;
}

std::string PythonPackages::venv_settings(const ImagePath& folder) const {
    return system_.text((prefix_of_site(folder) / "pyvenv.cfg").absolute());
}

bool PythonPackages::sees(const ImagePath& own, const ImagePath& file) const {
    const auto other = folder_of(file);
    if (!other || other == own) return other.has_value();
    for (const auto& folder : split(system_.launch.variable("PYTHONPATH"), ":")) {
        if (system_.resolve(folder) == other) return true;
    }
    const auto settings = replace_all(lower(venv_settings(own)), " ", "");
    const bool sees_system = settings.empty() || contains(settings, "include-system-site-packages=true");
    return sees_system && venv_settings(*other).empty();
}

const InstalledPackage* PythonPackages::find(const ImagePath& own, const std::string& name) const {
    const InstalledPackage* best = nullptr;
    for (const auto& package : packages_) {
        if (package.name != name || !sees(own, package.folder / name)) continue;
        if (best == nullptr || package.folder == own) best = &package;
    }
    return best;
}

std::string PythonPackages::interpreter(const ImagePath& folder) const {
    const auto own = (prefix_of_site(folder) / "bin/python3").absolute();
    const bool is_there = system_.look_up(own, System::Access::Exist).outcome != Lookup::Outcome::Missing;
    return is_there ? own : system_.find_program("python3");
}

std::vector<Requirement> PythonPackages::needs(const InstalledPackage& package, const std::string& extra) const {
    PythonTarget target{.platform = system_.launch.platform};
    if (const auto series = python_series_in(package.folder.parent().name())) target.python = *series;
    auto holding = package.requirements;
    std::erase_if(holding, [&](const Requirement& requirement) {
        try {
            return !marker_holds(requirement.marker, target, extra);
        } catch (const Error&) {
            return true;  // a marker that only a running Python can judge
        }
    });
    return holding;
}

}  // namespace cudalayer
