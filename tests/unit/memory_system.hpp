#pragma once

#include "builder/stages/verify/system.hpp"

namespace cudalayer::test {

// A system for `verify` whose files are in memory. Its ELF files are given as they would have been parsed.
class MemorySystem final : public System {
public:
    // Adds the folders above it too, and replaces what was there.
    void add(const ImagePath& path, Node node) {
        binaries_.erase(path);
        tree_[path] = std::move(node);
        add_parents(tree_);
    }

    // A library whose soname is its file's name. The caller may go on to change it.
    ElfFile& add_library(const ImagePath& path, Strings needed = {}) {
        add(path, Node::file("", 0755));
        auto& elf = binaries_[path].elf;
        elf.arch = launch.platform.arch;
        elf.soname = path.name();
        elf.needed = std::move(needed);
        return elf;
    }

    Strings list(std::string_view folder) const override {
        const auto real = resolve(folder);
        Strings names;
        for (const auto& [path, node] : tree_) {
            if (path.parent() == real) names.push_back(path.name());
        }
        return names;
    }
    std::string text(std::string_view path) const override {
        const auto real = resolve(path);
        return real && tree_.contains(*real) ? tree_.at(*real).data : "";
    }
    std::optional<Node> node(const ImagePath& path) const override {
        return tree_.contains(path) ? std::optional(tree_.at(path).without_content()) : std::nullopt;
    }
    std::vector<ImagePath> paths() const override {
        std::vector<ImagePath> all;
        for (const auto& [path, node] : tree_) {
            if (!node.is_folder()) all.push_back(path);
        }
        return all;
    }

private:
    const Binary* binary_at(const ImagePath& real_path) const override {
        return binaries_.contains(real_path) ? &binaries_.at(real_path) : nullptr;
    }

    Tree tree_;
    std::map<ImagePath, Binary> binaries_;
};

}  // namespace cudalayer::test
