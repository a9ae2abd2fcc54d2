#include "layers/config/integration.hpp"

namespace cudalayer {
namespace {

std::vector<const Integration*> integrations_of(const Contents& contents) {
    std::vector<const Integration*> all;
    for (const auto& consumer : consumers()) {
        if (contents.with.contains(consumer.name)) all.push_back(&consumer.integration());
    }
    if (contents.find("opencl") != nullptr) all.push_back(&opencl_integration());
    return all;
}

}  // namespace

const std::vector<Consumer>& consumers() {
    static const std::vector<Consumer> all = {
        {.name = "python", .needs_members = true, .integration = python_integration},
        {.name = "r", .integration = r_integration},
    };
    return all;
}

bool needs_members(const std::set<std::string>& with) {
    return std::any_of(consumers().begin(), consumers().end(), [&](const Consumer& consumer) {
        return consumer.needs_members && with.contains(consumer.name);
    });
}

AddedFiles added_files(const Contents& contents, const std::vector<KnownPart>& parts, const Site& site) {
    AddedFiles files{toolkit_files(contents)};
    for (const auto* integration : integrations_of(contents)) integration->add_files(contents, parts, site, files);
    return files;
}

std::vector<Variable> added_variables(const Contents& contents, const Site& site) {
    std::vector<Variable> all;
    for (const auto* integration : integrations_of(contents)) {
        for (auto& variable : integration->variables(contents, site)) all.push_back(std::move(variable));
    }
    return all;
}

std::vector<Variable> folder_variables(const Contents& contents, const std::string& root) {
    const bool windows = contents.platform.is_windows();
    std::vector<Variable> all = {
        {"CUDA_HOME", root}, {"CUDA_PATH", root}, {"PATH", root + "/bin", windows ? ";" : ":"}};
    // libnvrtc finds its builtins only through the loader's path.
    if (!windows) all.push_back({"LD_LIBRARY_PATH", root + "/lib64", ":"});
    for (auto& variable : added_variables(contents, {Site::Kind::Folder, root})) all.push_back(std::move(variable));
    return all;
}

}  // namespace cudalayer
