#include "builder/model/python/python_files.hpp"

namespace cudalayer {
namespace {

Dependency dependency_on(const LockedPackage& package, const std::string& file) {
    const auto asker = package.brought_by.empty() ? file : package.brought_by + " in " + file;
    Dependency dependency{.asker = asker, .from_file = true, .brought_by = package.brought_by};
    dependency.requirement =
        with_context(file, [&] { return Requirement::parse(package.name + "==" + package.version); });
    for (const auto& each : package.files) {
        if (each.has_hash()) dependency.files.push_back(each.pin);
    }
    return dependency;
}

}  // namespace

void IndexLines::add(const IndexLines& other) {
    if (other.main) main = other.main;
    extra.insert(extra.end(), other.extra.begin(), other.extra.end());
    find_links.insert(find_links.end(), other.find_links.begin(), other.find_links.end());
    no_index = no_index || other.no_index;
}

PythonFile dependencies_of(const PythonLock& lock, const std::string& file) {
    PythonFile found{.extras = lock.extras, .groups = lock.groups, .is_uv_lock = lock.kind == PythonLock::Kind::Uv};
    for (const auto& package : lock.packages) {
        found.locked_names.push_back(package.name);
        if (package.name.starts_with("nvidia-")) found.dependencies.push_back(dependency_on(package, file));
    }
    return found;
}

PythonFile read_python_file(const fs::path& file, const PythonTarget& target, const Choices& choices) {
    const auto name = file.filename().string();
    if (name.ends_with(".whl")) {
        auto dependency = wheel_dependency(file, name);
        dependency.requirement.extras = choices.extras;
        return {.dependencies = {dependency}, .extras = choices.extras};
    }
    if (const auto lock = read_python_lock(file, target, choices)) return dependencies_of(*lock, name);

    auto found = read_requirements(file, target);
    if (std::any_of(found.dependencies.begin(), found.dependencies.end(), std::mem_fn(&Dependency::is_locked)))
        return found;
    for (const auto& line : found.unnamed) found.unread.push_back(line.where);
    return found;
}

}  // namespace cudalayer
