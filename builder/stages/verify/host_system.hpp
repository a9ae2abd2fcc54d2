#pragma once

#include "builder/stages/verify/system.hpp"
#include "layers/os/file.hpp"

namespace cudalayer {

// This machine, for the user who runs cudalayer and with their variables.
class HostSystem final : public System {
public:
    explicit HostSystem(const LibraryRules& rules);

    // Makes it the system of a shell in which `cudalayer env` was run for an installed folder. That folder and the
    // venvs that have links into it are then what is judged.
    void use_folder(const fs::path& prefix, const Platform& platform, const std::set<std::string>& venvs);

    Strings list(std::string_view folder) const override { return files_.list(folder); }
    std::string text(std::string_view path) const override { return files_.content(path); }
    std::optional<Node> node(const ImagePath& path) const override;
    std::vector<ImagePath> paths() const override;

private:
    const Binary* binary_at(const ImagePath& real_path) const override;

    const LibraryRules& rules_;
    HostFiles files_;
    std::set<fs::path> judged_;
    mutable std::map<ImagePath, std::optional<Binary>> binaries_;  // read when first asked for
};

}  // namespace cudalayer
