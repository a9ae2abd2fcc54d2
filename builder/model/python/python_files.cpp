#include "builder/model/python/python_files.hpp"

namespace cudalayer {
namespace {

Demand demand_for(const LockedPackage& package, const std::string& file) {
    const auto asker = package.brought_by.empty() ? file : package.brought_by + " in " + file;
    Demand demand{.asker = asker, .from_file = true, .brought_by = package.brought_by};
    demand.requirement = with_context(file, [&] { return Requirement::parse(package.name + "==" + package.version); });
    for (const auto& each : package.files) {
        if (each.has_hash()) demand.files.push_back(each.pin);
    }
    return demand;
}

}  // namespace

void IndexLines::add(const IndexLines& other) {
    if (other.main) main = other.main;
    extra.insert(extra.end(), other.extra.begin(), other.extra.end());
    find_links.insert(find_links.end(), other.find_links.begin(), other.find_links.end());
    no_index = no_index || other.no_index;
}

PythonFile demands_of(const PythonLock& lock, const std::string& file) {
    PythonFile found{.extras = lock.extras, .groups = lock.groups};
    for (const auto& package : lock.packages) {
        found.locked_names.push_back(package.name);
        if (package.name.starts_with("nvidia-")) found.demands.push_back(demand_for(package, file));
    }
    return found;
}

PythonFile read_python_file(const fs::path& file, const PythonTarget& target, const Choices& choices) {
    const auto name = file.filename().string();
    if (name.ends_with(".whl")) {
        auto demand = wheel_demand(file, name);
        demand.requirement.extras = choices.extras;
        return {.demands = {demand}, .extras = choices.extras};
    }
    if (const auto lock = read_python_lock(file, target, choices)) return demands_of(*lock, name);

    auto found = read_requirements(file, target);
    if (std::any_of(found.demands.begin(), found.demands.end(), std::mem_fn(&Demand::is_locked))) found.unread.clear();
    return found;
}

}  // namespace cudalayer
