#pragma once

#include "layers/config/integration.hpp"
#include "layers/os/file.hpp"

namespace cudalayer {

// By path: a file's hash, or "-> " and a link's target.
using Fingerprints = std::map<ImagePath, std::string>;

// Empty where there is nothing.
std::string fingerprint(const fs::path& path);

// What installs wrote into a folder, so that only those files are ever replaced or removed.
struct Receipt {
    static constexpr auto file = "share/cudalayer/receipt.json";

    struct Entry {
        Digest part;  // the key of the Part that its files came from
        WheelFacts facts;
        Fingerprints files;
    };
    std::map<std::string, Entry> components;
    Fingerprints shared_files;    // the toolkit's own, and those of the integrations
    std::set<std::string> venvs;  // that have links into the folder

    bool made_the_folder = false;

    // A search path that serves in place of a variable whose file the folder lacks.
    struct Substitute {
        std::string name;
        ImagePath folder;
        Strings escaped;  // the characters that need a backslash in its value, in the order of escaping
        std::string warning;
    };
    // By the name of the variable that each replaces. An install writes every such file, so text() stores none.
    std::map<std::string, Substitute> substitutes;

    // Takes every format that was ever released. Nothing for a folder that has none.
    static std::optional<Receipt> read(const fs::path& prefix);
    std::string text() const;
    Fingerprints all_files() const;
};

}  // namespace cudalayer
