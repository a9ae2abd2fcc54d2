#include "builder/model/spec/twins.hpp"

#include "builder/model/spec/toml.hpp"

namespace cudalayer {

Twins::Twins(const SpecFiles& files) {
    const std::string file = "twins.toml";
    const auto top = Table::parse(files.label(file), files.read(file).value_or(""));
    for (const auto& project : top.keys()) gpu_builds_[project] = top.texts(project);
}

bool Twins::is_outranked(const std::string& project, const Strings& others) const {
    const auto is_its_gpu_build = [&](const std::string& other) { return matches_any(other, gpu_builds_.at(project)); };
    return has_gpu_build(project) && std::any_of(others.begin(), others.end(), is_its_gpu_build);
}

}  // namespace cudalayer
