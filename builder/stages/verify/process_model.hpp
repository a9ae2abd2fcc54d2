#pragma once

#include "builder/stages/verify/survey.hpp"

namespace cudalayer {

// Why the loader would give up.
struct Fault {
    enum class Kind {
        Missing,     // no file of that name was found
        Unloadable,  // `obstacle` names a file that is damaged, or for another CPU
        Lacking,     // `obstacle` names the library that was picked, which lacks `symbol`
    };
    Kind kind = Kind::Missing;
    Strings chain;     // the files that led to it, each loaded by the one before; the last is the one that asks
    std::string name;  // what was asked for
    Lookup obstacle = {Lookup::Outcome::Missing};  // for a missing file, what hid one that would have served
    std::string symbol;
    bool is_opened_later = false;  // by dlopen, and not named in the asker's ELF header
};

// One process, in which glibc's loader loads files. Copying it is like a fork.
class ProcessModel {
public:
    // Asked where the loader finds nothing. It returns the path of a copy that the process had loaded before, if any.
    using Preloaded = std::function<std::optional<std::string>(const std::string& glob)>;
    // Files whose symbols were all found once, with what they were linked to. Processes share it, to save the work.
    using Bound = std::set<std::vector<const Binary*>>;

    ProcessModel(const Survey& survey, Bound& bound) : survey_(&survey), bound_(&bound) {}

    // As execve does. It is the first call, if it is made.
    void start_program(const std::string& path);
    // Loads what any program has: the loader at `interpreter`, and LD_PRELOAD.
    void start_loader(const std::string& interpreter, const Strings& chain);
    // As dlopen with RTLD_NOW does, by name or by path. What the new libraries open at run time is loaded too.
    void open(const std::string& name, const Preloaded& preloaded = nullptr);
    // The same, where a file that is loaded asks at run time. A glob stands for any library that matches it.
    void open_from(const std::string& asker, const std::string& glob, const Preloaded& preloaded);

    // The files that the loader could pick for a program with no RPATH, in its order.
    Strings copies(const std::string& name) const;

    const std::vector<Fault>& faults() const { return faults_; }
    std::vector<const Binary*> loaded() const;

private:
    struct Object {
        const Binary* binary;
        Strings chain;  // ends in its own path
    };
    struct LibraryToLoad {
        std::string name;
        Strings chain;
        bool is_opened_later = false;
    };

    std::vector<Strings> candidate_paths(const std::string& name, const Strings& chain) const;
    std::optional<std::string> search(const std::string& name, Fault& fault) const;
    std::optional<std::string> locate(const LibraryToLoad& library, const Preloaded& preloaded, Fault& fault) const;
    bool has_loaded(const std::string& glob) const;
    void load_one(const LibraryToLoad& library, const Preloaded& preloaded);
    void finish_loading(std::size_t first_new, const Preloaded& preloaded);
    void bind(const Object& object);
    bool is_left_to_host(const ElfFile::Import& import, Fault& fault) const;

    const Survey* survey_;
    Bound* bound_;
    Strings program_;  // the start of every chain: empty, or the program's path
    std::vector<Object> objects_;
    std::map<std::string, std::size_t> by_name_;
    std::vector<Fault> faults_;
};

}  // namespace cudalayer
