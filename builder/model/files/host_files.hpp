#pragma once

#include <set>

#include "builder/model/files/file_rules.hpp"
#include "builder/model/spec/request.hpp"
#include "layers/pack/tar.hpp"

// Which files of this machine go into an image. docs/files.md has the rules.
namespace cudalayer {

// A file, link or folder, as an image will hold it. Of a file's status, only the owner's execute bit counts.
struct HostFile {
    Node node;  // a file of this machine has no content here
    // Where that file lies. A million of them must fit in memory, so those of one folder share its path.
    std::shared_ptr<const std::string> folder;
    std::string name;
    std::uint64_t size = 0;
    bool may_grow = false;  // as a log does. The image then gets its first `size` bytes

    static HostFile at(const fs::path& file) {
        return {.folder = std::make_shared<std::string>(file.parent_path().string()),
                .name = file.filename().string(),
                .size = fs::file_size(file)};
    }
    bool has_source() const { return folder != nullptr; }
    fs::path source() const { return fs::path(*folder) / name; }
};
inline Node& node_of(HostFile& file) { return file.node; }
inline const Node& node_of(const HostFile& file) { return file.node; }

using HostTree = std::map<ImagePath, HostFile>;

// A file, or a folder with all that it holds.
struct LeftOut {
    enum class Reason {
        Credential,
        PrivateKey,
        IgnoredCredential,  // it would stay out anyway
        DockerIgnore,
        GitIgnore,
        NotNamed,     // git ignores it, and a `!` line matches it only by a wildcard or a folder
        OtherMember,  // it belongs to no member of the workspace that is installed
        Absent,
        Generated,
        Wheel,
        OurOutput,
        OurLog,
        VersionControl,
        EmptyFolder,
        Special,
        Copied,  // a link, in whose place a --copy puts something
    };

    ImagePath path;
    Reason reason;
    bool is_folder = false;
    bool is_tracked = false;

    bool is_secret() const {
        return reason == Reason::Credential || reason == Reason::PrivateKey || reason == Reason::IgnoredCredential;
    }
};

// The paths count from the folder that was asked about.
struct ChosenFiles {
    HostTree files;
    std::vector<LeftOut> left_out;
    std::vector<ImagePath> untracked;    // those of the files that lie in a checkout, and that git does not track
    std::vector<ImagePath> credentials;  // those of the files that are, and go in on the user's word
};

class MemberScope;

struct FileInputs {
    const Request& request;
    fs::path code_root;  // the folder that becomes /app; empty with no project
    const FileRules& rules;
    fs::path cache;                          // canonical, like the next two
    std::vector<fs::path> logs;              // the files that this run prints to
    std::vector<fs::path> wheel_folders;     // of --find-links
    std::set<std::string> installed_wheels;  // by their names
    unsigned threads = 1;
};

// Each of these throws one error for all that cannot go in as it is, such as an LFS pointer or a file with a login.
// `members` is null where the whole folder is wanted.
ChosenFiles project_files(const FileInputs& inputs, const MemberScope* members = nullptr);
ChosenFiles copied_folder(const Copy& copy, const FileInputs& inputs);
// A file that the user names is never left out. It is the root of its tree.
ChosenFiles copied_file(const fs::path& file, const FileInputs& inputs);

}  // namespace cudalayer
