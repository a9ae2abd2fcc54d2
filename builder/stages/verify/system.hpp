#pragma once

#include "builder/model/spec/library_rules.hpp"
#include "layers/oci/manifest.hpp"
#include "layers/rootfs/elf.hpp"
#include "layers/rootfs/file_view.hpp"
#include "layers/toolkit/toolkit_tree.hpp"
#include "layers/util/error.hpp"

namespace cudalayer {

// An ELF file. Hard links share one.
struct Binary {
    ElfFile elf;
    Strings opens;  // globs on the sonames that it opens at run time

    static std::optional<Binary> read(Readable& bytes, const LibraryRules& rules);
};

// How a program is started.
struct Launch {
    struct User {
        std::string name;  // as messages call it
        std::uint64_t id = 0;
        std::set<std::uint64_t> groups;
    };

    Platform platform;
    StringMap env;
    std::string working_folder = "/";
    User user;
    std::string program;  // that is run where no other is named; may be empty
    ImagePath toolkit = cuda_root;

    std::string variable(const std::string& name) const { return env.contains(name) ? env.at(name) : ""; }
};

// What came of opening a path.
struct Lookup {
    enum class Outcome { Found, Missing, Dangling, Loop, Forbidden };
    Outcome outcome = Outcome::Found;
    ImagePath path;      // the file that was found, or the link, folder or file that stood in the way
    std::string target;  // of a link that dangles

    bool found() const { return outcome == Outcome::Found; }
};

// The files of an image or of this machine, as a program that is started there meets them.
class System : public FileView, Immovable {
public:
    enum class Access : unsigned { Exist = 0, Execute = 1, Read = 4 };

    Launch launch;

    // Follows links and heeds permissions, as the kernel does.
    Lookup look_up(std::string_view path, Access access = Access::Read) const;
    // Null for a file that is missing, or that the loader would refuse. It heeds no permission.
    const Binary* binary(std::string_view path) const;
    // The first program of that name on PATH; empty where there is none.
    std::string find_program(const std::string& name) const;

    std::optional<ImagePath> resolve(std::string_view path) const override;
    std::string content(std::string_view path) const override { return look_up(path).found() ? text(path) : ""; }
    // A file's content, whether or not the user may read it.
    virtual std::string text(std::string_view path) const = 0;

    // What is at a path in which no folder is a link. A file's content is left out.
    virtual std::optional<Node> node(const ImagePath& path) const = 0;
    // The files and links that are to be judged, sorted.
    virtual std::vector<ImagePath> paths() const = 0;
    // The ELF files that a later layer removed or replaced, by the path that they had.
    virtual std::multimap<ImagePath, const Binary*> removed() const { return {}; }

protected:
    virtual const Binary* binary_at(const ImagePath& real_path) const = 0;

private:
    bool allows(const Node& node, Access access) const;
};

}  // namespace cudalayer
