#pragma once

#include "builder/services/source/base_reader.hpp"
#include "builder/services/store/record_book.hpp"
#include "builder/stages/compose/wheel_contents.hpp"

namespace cudalayer {

struct CollectInputs {
    RecordBook* book;  // spares hashing large files that have not changed; null to hash them all
    const SpecFiles& specs;
    fs::path cache;                       // which is never copied
    std::vector<fs::path> wheel_folders;  // of --find-links
    unsigned threads;
    BaseReader& bases;
    WheelSources wheels;  // for a file that lands among a wheel's
    Reporter& reporter;
    std::function<fs::path()> scratch;  // a folder for packed bytes; null where none will be needed
};

// What was taken from the project or from one --copy, and what was not.
struct FileReport {
    std::optional<Copy> copy;  // nothing for the project
    // From the project's folder, or for a copy from the image's root and layer by layer.
    std::vector<std::shared_ptr<const HostTree>> files;
    std::vector<LeftOut> left_out;
    std::vector<ImagePath> untracked;
    std::vector<ImagePath> credentials;  // that go in on the user's word
};

struct Collected {
    ImagePlan image;
    std::vector<FileReport> reports;
};

// Adds the layers of each --copy, of the project and of what changes in the base, each with its record. The default tag
// then tells their content apart too, and a project's only script is the default command.
Collected collect_files(ImagePlan image, const CollectInputs& inputs);

}  // namespace cudalayer
