#pragma once

#include "builder/model/spec/library_rules.hpp"

namespace cudalayer {

// How one Python package loads CUDA: all entries of specs/frameworks.toml that match it. Globs on files count from
// site-packages.
struct Framework {
    Strings loads;            // files that importing it loads by their path
    Strings opens;            // sonames that the first of those files opens at run time
    Strings preloads;         // files that it loads by their path, so that others find them by name
    std::string preloads_if;  // what the application must do for that; empty where importing it is enough
    Strings optional;         // files that may fail to load
    bool compiles = false;    // it runs a C compiler
};

// All that `verify` knows beforehand: specs/libraries.toml, sonames.toml and frameworks.toml.
class LoadRules : public LibraryRules {
public:
    explicit LoadRules(const Catalogue& all);

    Framework framework(const std::string& package, const Version& version, const Platform& platform) const;
    // As `--components` takes it; empty for a library that no component has.
    std::string component_with(const std::string& library) const { return best_match(components_, library); }
    std::string debian_package_with(const std::string& library) const { return best_match(debian_, library); }
    // The generation of CUDA that a soname tells; 0 where it tells none.
    std::uint64_t generation_of(const std::string& soname) const;
    bool is_cuda(const std::string& name) const { return matches_any(name, cuda); }
    bool is_driver(const std::string& name) const { return matches_any(name, driver); }

    const Catalogue& catalogue;
    Strings unused;
    Strings dlls;
    Strings not_in_cudnn_jit;

private:
    struct Entry {
        Strings packages, platforms;
        Specifier versions;
        Framework framework;
    };
    using Globs = std::map<std::string, Strings>;
    static std::string best_match(const Globs& globs, const std::string& library);

    std::vector<Entry> entries_;
    Globs components_, debian_;
};

}  // namespace cudalayer
