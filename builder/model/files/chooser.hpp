#pragma once

#include "builder/model/files/docker_ignore.hpp"
#include "builder/model/files/faults.hpp"
#include "builder/model/files/host_files.hpp"

// What the walks of a project and of a copied folder share.
namespace cudalayer {

struct FolderEntry {
    enum class Kind { File, Folder, Link, Special, Absent };

    ImagePath path;  // from the folder that is walked
    fs::path source;
    Kind kind = Kind::Absent;
    bool is_tracked = false;

    bool is_folder() const { return kind == Kind::Folder; }
};

// Nothing where there is no such file. One that cannot be read is an error.
std::string read_ignore_file(const fs::path& file);

// Gathers what a walk decides, and then checks it as a whole.
class Chooser {
public:
    struct Limits {
        std::size_t files;
        std::uint64_t bytes;
        const char* hint;
    };
    struct Place {
        fs::path root;          // canonical
        ImagePath destination;  // where it lands in the image
        Limits limits;
        bool is_project = false;
    };

    // `docker` says which files are brought back.
    Chooser(Place place, const DockerIgnore& docker, const FileInputs& inputs)
        : place_(std::move(place)), docker_(docker), inputs_(inputs) {}

    // Visits what a folder holds, and those of `also` that it lacks. What cannot be read becomes a fault.
    void each_entry(const ImagePath& folder, const Strings& also, const std::function<void(FolderEntry&)>& visit);
    // The reason for what no line of a .dockerignore brings back.
    std::optional<LeftOut::Reason> never_goes_in(const FolderEntry& entry) const;

    // It follows a link. `is_executable` is git's word, which counts where the system has no execute bit.
    void add_file(const FolderEntry& entry, std::optional<bool> is_executable = std::nullopt);
    // It stays a link, so its target must go in too.
    void add_link(const FolderEntry& entry);
    void add_folder(const FolderEntry& entry);
    void leave_out(const FolderEntry& entry, LeftOut::Reason reason);
    void add_fault(FileFault fault) { faults_.push_back(std::move(fault)); }

    // Takes out what its content shows to be a credential, and throws if anything has a fault.
    ChosenFiles finish();

private:
    struct Added {
        HostTree::iterator file;
        bool is_tracked = false;
        bool has_mode = true;
        std::optional<LeftOut::Reason> secret;
    };

    bool can_be_named(const FolderEntry& entry);
    void count(const ImagePath& path, std::uint64_t size);
    void inspect(Added& added, std::vector<FileFault>& faults) const;
    void inspect_files();
    void place_link(const FolderEntry& link);
    bool is_credential(const fs::path& target) const;
    bool goes_in(const ImagePath& path) const;

    Place place_;
    const DockerIgnore& docker_;
    const FileInputs& inputs_;
    ChosenFiles chosen_;
    std::vector<Added> added_;
    std::vector<FolderEntry> links_;
    std::vector<FileFault> faults_;
    std::shared_ptr<const std::string> last_folder_;
    std::size_t count_ = 0;
    std::uint64_t bytes_ = 0;
};

}  // namespace cudalayer
