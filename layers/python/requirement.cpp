#include "layers/python/requirement.hpp"

#include "layers/util/error.hpp"

namespace cudalayer {

std::string normalise_name(std::string_view name) { return join(split(lower(name), "-_."), "-"); }

Requirement Requirement::parse(std::string_view text) {
    const auto [head, marker] = split_once(text, ";");
    const auto [named, url] = split_once(head, "@");
    auto rest = trim(named);
    const auto name = rest.substr(0, rest.find_first_of(" \t[(<>=!~"));
    // What follows a ':' may be a password.
    const auto invalid = [&, &head = head] {
        return Error("'{}' is not a requirement", split_once(trim(head), ":").first)
            .hint("write it like torch==2.8.0 or 'jax[cuda12]'")
            .usage();
    };
    if (!is_word(name, "-_.") || !is_alnum(name.front()) || !is_alnum(name.back())) throw invalid();
    if (contains(named, ":") || (contains(head, "@") && !contains(url, ":") && !contains(url, "/"))) throw invalid();
    Requirement requirement{.name = normalise_name(name), .by_url = !url.empty()};
    // In a URL, a ';' starts the marker only behind a space.
    requirement.marker = trim(requirement.by_url ? split_once(text, " ;").second : marker);
    rest = trim(rest.substr(name.size()));
    if (rest.starts_with('[')) {
        const auto end = rest.find(']');
        if (end == std::string_view::npos) throw invalid();
        for (const auto& extra : split(rest.substr(1, end - 1), ",")) requirement.extras.insert(normalise_name(extra));
        rest = trim(rest.substr(end + 1));
    }
    if (rest.starts_with('(') && rest.ends_with(')')) rest = rest.substr(1, rest.size() - 2);
    requirement.specifier = Specifier::parse(rest);
    return requirement;
}

std::string Requirement::str() const {
    return name + (extras.empty() ? "" : "[" + join(extras, ",") + "]") + specifier.str();
}

std::string url_in_requirement(std::string_view text) {
    return std::string(trim(split_once(split_once(text, " ;").first, "@").second));
}

Strings metadata_field(std::string_view metadata, std::string_view field) {
    const auto headers = metadata.substr(0, std::min(metadata.find("\n\n"), metadata.find("\r\n\r\n")));
    const auto unfolded = replace_all(replace_all(std::string(headers), "\n ", "  "), "\n\t", "  ");
    Strings values;
    for (const auto& line : split(unfolded, "\n")) {
        const auto [name, value] = split_once(line, ":");
        if (lower(name) == lower(field)) values.emplace_back(trim(value));
    }
    return values;
}

}  // namespace cudalayer
