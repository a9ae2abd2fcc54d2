#pragma once

#include <optional>
#include <string>

#include "layers/util/digest.hpp"

namespace cudalayer {

// An image's name, by the rules of Docker's distribution/reference.
struct Reference {
    std::string registry;    // "docker.io" where none was typed
    std::string repository;  // with "library/" where Docker Hub implies it
    std::string tag;         // "latest" where neither tag nor digest was typed
    std::optional<Digest> digest;

    static Reference parse(std::string_view text);

    std::string name() const { return registry + "/" + repository; }
    std::string str() const { return name() + suffix(); }
    // As Docker shows it: without Docker Hub's implied parts.
    std::string familiar() const;
    // What a registry is asked for: the digest where there is one.
    std::string version() const { return digest ? digest->str() : tag; }
    bool operator==(const Reference&) const = default;

private:
    std::string suffix() const;
};

// A registry's host in lower case, with one spelling for Docker Hub.
std::string canonical_registry(std::string_view host);

}  // namespace cudalayer
