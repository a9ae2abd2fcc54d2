#pragma once

#include "layers/util/digest.hpp"
#include "layers/util/node.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

// What the INSTALLER file of our installs holds.
constexpr std::string_view installer_name = "cudalayer\n";

// The RECORD of an installed Python project: the list by which installers check and remove its files.
class InstallRecord {
public:
    // Paths count from site-packages.
    void add_file(const std::string& path, const BlobId& content);
    void add_unhashed(const std::string& path);
    // A link gets no hash, as its content is not the venv's.
    void add(const std::string& path, const Node& node);

    // With its own line.
    std::string text(const ImagePath& dist_info) const;

    static Strings paths_in(std::string_view record);

private:
    std::map<std::string, std::string> hashes_;
};

// The dist-info of a project that we install with no wheel to take it from.
struct DistInfo {
    std::string project;  // normalised
    std::string version;
    Strings metadata;  // the lines of METADATA that follow the name and the version
    Strings tags;
    Tree other_files;  // by their names

    // Its name in site-packages.
    ImagePath folder() const;
    // Adds it to the project's other files. Its RECORD lists all of them, so nothing may be added afterwards.
    void add_to(Tree& files, const ImagePath& packages) const;
};

// A project's normalised name as the names of its files spell it. A project need not have a name.
std::string file_stem_of(const std::string& project);

// The venv's folder of packages.
inline ImagePath site_packages(const ImagePath& venv, const std::string& python) {
    return venv / ("lib/python" + python) / "site-packages";
}

}  // namespace cudalayer
