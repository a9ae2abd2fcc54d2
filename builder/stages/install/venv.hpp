#pragma once

#include "layers/config/integration.hpp"
#include "layers/os/file.hpp"
#include "layers/util/reporter.hpp"

namespace cudalayer {

// A user's venv, in which a folder's wheels are installed as links.
class Venv {
public:
    // Refuses a folder that is no venv, or that cannot be written to.
    explicit Venv(const fs::path& folder);

    const fs::path& folder() const { return folder_; }
    const std::string& python() const { return python_; }
    // With its patch level, where pyvenv.cfg has that.
    std::string python_version() const;

    enum class Scope {
        All,
        Linked,  // only the projects that are links into the prefix already
    };
    // Makes the links into `prefix` match `parts`, all or nothing. A project that another installer put there, or that
    // would replace one of the user's files, is named and left as it is.
    void link(const std::vector<KnownPart>& parts, const fs::path& prefix, Scope scope, Reporter& reporter) const;

private:
    fs::path folder_;
    std::string python_;
    fs::path packages_;
};

}  // namespace cudalayer
