#pragma once

#include "layers/config/contents.hpp"
#include "layers/rootfs/path_tree.hpp"

namespace cudalayer {

inline const ImagePath default_venv = "venv";

// The venv of an image.
struct PythonEnvironment {
    std::string version;
    ImagePath venv = default_venv;
    bool is_activated = false;  // then it is the only environment that gets NVIDIA's wheels
    bool has_own_pip = false;
    bool follows_a_lock = false;  // then the lock's packages replace those that the base has in the venv
    std::set<Digest> unlinked;    // the toolkit's wheels that an application's lock does not list
};

// Where a toolkit is put.
struct Site {
    enum class Kind {
        Image,    // on a base, whose folders we may write into
        Scratch,  // an image with nothing but the toolkit
        Folder,   // on a user's machine, where programs find it by variables alone
    };
    Kind kind = Kind::Image;
    std::string root = cuda_root.absolute();  // the toolkit's, as programs will see it
    const BaseFacts* base = nullptr;          // for an Image
    const PathTree* paths = nullptr;          // of all that lies below the config layer, for an image
    std::map<std::string, std::string> base_env;
    PythonEnvironment python;
};

// A part, with what is known of its wheel.
struct KnownPart {
    Part part;
    WheelFacts facts;
};

struct AddedFiles {
    Tree in_toolkit;
    Tree in_image;  // from the image's root
};

struct Variable {
    std::string name;
    std::string value;
    std::string separator;    // where set, the variable is a list, and the value joins what it holds
    bool goes_first = false;  // in an image too, where it otherwise goes last
};

// What one consumer of CUDA needs beside the toolkit. Images and folders share it.
class Integration {
public:
    virtual ~Integration() = default;
    virtual void add_files(const Contents& contents, const std::vector<KnownPart>& parts, const Site& site,
                           AddedFiles& files) const = 0;
    virtual std::vector<Variable> variables(const Contents& contents, const Site& site) const = 0;
};

const Integration& python_integration();
const Integration& r_integration();
const Integration& opencl_integration();

// The toolkit's own small files, and those of every integration that `contents` calls for. JCuda needs none.
AddedFiles added_files(const Contents& contents, const std::vector<KnownPart>& parts, const Site& site);
std::vector<Variable> added_variables(const Contents& contents, const Site& site);

// All that makes programs find a folder at `root`. A list's new value goes before what the variable holds.
std::vector<Variable> folder_variables(const Contents& contents, const std::string& root);

// What `--with` takes.
struct Consumer {
    std::string name;
    bool needs_members = false;
    const Integration& (*integration)();
};
const std::vector<Consumer>& consumers();
// True where one of these consumers goes by the wheels' members, which their facts need not list.
bool needs_members(const std::set<std::string>& with);

}  // namespace cudalayer
