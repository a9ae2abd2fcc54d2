#pragma once

#include <map>
#include <set>

#include "layers/util/readable.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

// What the loader reads of a program or a shared library. Like the loader, it goes by segments and not by sections.
class ElfFile {
public:
    struct NeededVersion {
        std::string file, version;
        bool is_weak = false;
    };
    struct Import {
        std::string_view symbol;
        const NeededVersion* version = nullptr;
    };

    std::string arch;  // in OCI's words. Nothing else is read of a file for another CPU, for which it is empty
    bool is_program = false;
    std::string interpreter;
    std::string soname;
    Strings needed;
    Strings rpath;
    std::optional<Strings> runpath;
    std::map<unsigned, NeededVersion> needed_versions;  // by the number that symbols give them
    std::set<std::string> versions;                     // that it defines

    // Nothing where the loader would refuse the file, as it does one that is cut short.
    static std::optional<ElfFile> parse(Readable& bytes);

    // The symbols that it cannot do without. They point into this object.
    std::vector<Import> imports() const;
    bool provides(const Import& import) const;

private:
    friend class ElfReader;

    // An image may have millions of symbols, so they are kept small.
    std::string import_names_;  // each ends in a zero
    std::vector<std::uint16_t> import_versions_;
    std::vector<std::size_t> export_hashes_;  // sorted
};

}  // namespace cudalayer
