#include "layers/oci/reference.hpp"

#include "layers/util/error.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {
namespace {

bool is_host(std::string_view host) {
    const auto colon = host.rfind(':');
    if (colon != std::string_view::npos && !host.ends_with(']')) {
        if (parse_number(host.substr(colon + 1)).value_or(65536) > 65535) return false;
        host = host.substr(0, colon);
    }
    if (host.starts_with('[') && host.ends_with(']')) return is_word(host.substr(1, host.size() - 2), ":");
    return is_word(host, ".-") && is_alnum(host.front()) && is_alnum(host.back());
}

// Runs of lower-case letters and digits, joined by '/', '.', '_', '__' or any number of '-'.
bool is_repository(std::string_view path) {
    if (!is_word(path, "/._-") || lower(path) != path || !is_alnum(path.front()) || !is_alnum(path.back()))
        return false;
    std::string gap;
    for (const char c : path) {
        if (!is_alnum(c)) {
            gap += c;
            continue;
        }
        if (gap.size() > 1 && gap != "__" && gap.find_first_not_of('-') != std::string::npos) return false;
        gap.clear();
    }
    return true;
}

}  // namespace

std::string canonical_registry(std::string_view host) {
    auto name = lower(host);
    return contains(Strings{"index.docker.io", "registry-1.docker.io", "registry.hub.docker.com"}, name) ? "docker.io"
                                                                                                         : name;
}

Reference Reference::parse(std::string_view text) {
    text = trim(text);
    const auto invalid = [&](std::string_view why) {
        return Error("'{}' is not an image reference: {}", text.substr(0, 300), why)
            .hint("write it like registry.example.com/team/cuda")
            .usage();
    };
    auto [name, digest] = split_once(text, "@");
    Reference reference;
    if (contains(text, "@")) {
        // Not quoted, since what stands before an '@' may be a password.
        if (!digest.starts_with("sha256:") || digest.size() != 71) {
            throw Error("in an image reference, '@' must be followed by sha256: and 64 hex digits")
                .hint("credentials come from `docker login`, not from the reference")
                .usage();
        }
        reference.digest = Digest::parse(digest);
    }
    if (contains(name, "://")) throw invalid("it takes no scheme");
    if (const auto colon = name.rfind(':'); colon != std::string::npos && name.find('/', colon) == std::string::npos) {
        reference.tag = name.substr(colon + 1);
        name.erase(colon);
        const auto& tag = reference.tag;
        if (!is_word(tag, "_.-") || tag.size() > 128 || tag[0] == '.' || tag[0] == '-') {
            throw invalid("a tag is up to 128 letters, digits, '_', '.' and '-'");
        }
    } else if (!reference.digest) {
        reference.tag = "latest";
    }
    const auto [first, rest] = split_once(name, "/");
    const bool hosted = contains(name, "/") && (first.find_first_of(".:") != std::string::npos || first == "localhost");
    if (hosted && !is_host(first)) throw invalid("the registry's host is malformed");
    reference.registry = hosted ? canonical_registry(first) : "docker.io";
    reference.repository = hosted ? rest : name;
    if (!is_repository(reference.repository)) {
        throw invalid("a repository is lower-case letters and digits, with '/', '.', '_' or '-' between them");
    }
    if (reference.registry == "docker.io" && !contains(reference.repository, "/")) {
        reference.repository.insert(0, "library/");
    }
    if (reference.name().size() > 255) throw invalid("the name is over 255 characters");
    return reference;
}

std::string Reference::suffix() const { return (tag.empty() ? "" : ":" + tag) + (digest ? "@" + digest->str() : ""); }

std::string Reference::familiar() const {
    const auto [first, rest] = split_once(repository, "/");
    if (registry != "docker.io" || contains(first, ".") || first == "localhost") return str();
    return (first == "library" && !contains(rest, "/") ? rest : repository) + suffix();
}

}  // namespace cudalayer
