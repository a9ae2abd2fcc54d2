#pragma once

#include <map>
#include <optional>

#include "layers/os/file.hpp"
#include "layers/util/sourced.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

// The repository's specs/ folder, by relative path. The build generates this function.
std::map<std::string_view, std::string_view> embedded_specs();

// The built-in specs, with the files of a user's folder laid over them.
class SpecFiles {
public:
    explicit SpecFiles(const Sourced& folder);

    std::optional<std::string> read(const std::string& name) const;
    // What messages call a file: its whole path where it is the user's.
    std::string label(const std::string& name) const;
    // The names, without their extension, of the TOML files in a subfolder.
    Strings list(const std::string& subfolder) const;
    // Empty where the user named none.
    const fs::path& folder() const { return folder_; }

private:
    fs::path folder_;
    std::map<std::string_view, std::string_view> embedded_ = embedded_specs();
};

}  // namespace cudalayer
