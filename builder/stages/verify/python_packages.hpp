#pragma once

#include "builder/model/spec/load_rules.hpp"
#include "builder/stages/verify/system.hpp"
#include "layers/python/requirement.hpp"

namespace cudalayer {

// True for the METADATA and the RECORD of an installed package.
bool is_package_description(const ImagePath& path);
// Only the lines of one that PythonPackages reads.
std::string abridged_description(const ImagePath& path, std::string_view text);

struct InstalledPackage {
    std::string name;
    Version version;
    ImagePath folder;  // its site-packages
    std::vector<Requirement> requirements;
    std::vector<ImagePath> binaries;  // the libraries and programs that its RECORD lists
    Framework framework;

    std::string label() const { return name + " " + version.str(); }
    bool has_file(const ImagePath& path, const Strings& globs) const {
        return path.is_below(folder) && matches_any(path.seen_from(folder), globs);
    }
};

// The Python packages that a system has, in all its environments.
class PythonPackages : Immovable {
public:
    PythonPackages(const System& system, const std::vector<ImagePath>& paths, const LoadRules& rules);

    const std::vector<InstalledPackage>& all() const { return packages_; }
    // Null for a file that no package installed.
    const InstalledPackage* owner(const ImagePath& file) const;
    // The site-packages that a file lies in, whether or not a package owns it.
    std::optional<ImagePath> folder_of(const ImagePath& file) const;
    // True where the Python that imports from the folder `own` also imports from the folder that `file` lies in.
    bool sees(const ImagePath& own, const ImagePath& file) const;
    // The package of that name that Python would import beside those of `own`, or null.
    const InstalledPackage* find(const ImagePath& own, const std::string& name) const;
    // The program that imports from a folder; empty where none is known.
    std::string interpreter(const ImagePath& folder) const;
    // The requirements of a package that hold here, with that extra.
    std::vector<Requirement> needs(const InstalledPackage& package, const std::string& extra = "") const;

private:
    void add(const ImagePath& dist_info, const LoadRules& rules);
    std::string venv_settings(const ImagePath& folder) const;

    const System& system_;
    std::vector<InstalledPackage> packages_;
    std::map<ImagePath, std::size_t> owners_;
    std::set<ImagePath> folders_;
};

}  // namespace cudalayer
