#include "builder/stages/verify/host_system.hpp"

#include "layers/os/system.hpp"

namespace cudalayer {

HostSystem::HostSystem(const LibraryRules& rules) : rules_(rules) {
    // The kernel is asked what this user may do, and node() gives its answer as the rights of others.
    launch = {.platform = Platform::host(),
              .working_folder = fs::current_path().generic_string(),
              .user = {.name = std::to_string(user_id()), .id = UINT64_MAX}};
    for (const auto* name : {"PATH", "LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONPATH", "CC"})
        launch.env[name] = environment(name);
}

void HostSystem::use_folder(const fs::path& prefix, const Platform& platform, const std::set<std::string>& venvs) {
    const auto real = fs::canonical(prefix);
    launch.platform = platform;
    launch.toolkit = real.generic_string();
    auto& path = launch.env["LD_LIBRARY_PATH"];
    path = (launch.toolkit / "lib64").absolute() + (path.empty() ? "" : ":" + path);
    judged_.insert(real);
    for (const auto& venv : venvs) {
        if (fs::is_directory(venv)) judged_.insert(fs::canonical(venv));
    }
}

std::optional<Node> HostSystem::node(const ImagePath& path) const {
    const fs::path native = path.absolute();
    std::error_code absent;
    const auto status = fs::symlink_status(native, absent);
    if (!fs::exists(status)) return std::nullopt;
    if (fs::is_symlink(status)) return Node::link(fs::read_symlink(native, absent).generic_string());
    const unsigned rights = (is_readable_file(native) ? 4U : 0U) | (is_executable(native) ? 1U : 0U);
    return fs::is_directory(status) ? Node::folder(rights) : Node::file("", rights);
}

std::vector<ImagePath> HostSystem::paths() const {
    std::set<ImagePath> all;
    for (const auto& folder : judged_) {
        for (const auto& entry :
             fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
            if (entry.is_symlink() || !entry.is_directory()) all.insert(entry.path().generic_string());
        }
    }
    return {all.begin(), all.end()};
}

const Binary* HostSystem::binary_at(const ImagePath& real_path) const {
    const auto [entry, is_new] = binaries_.try_emplace(real_path);
    auto& binary = entry->second;
    if (is_new && is_readable_file(real_path.absolute())) {
        File file(real_path.absolute());
        binary = Binary::read(file, rules_);
    }
    return binary ? &*binary : nullptr;
}

}  // namespace cudalayer
