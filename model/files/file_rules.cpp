#include "model/files/file_rules.hpp"

#include "model/spec/toml.hpp"

namespace cudalayer {

PathPatterns::PathPatterns(const Strings& patterns) {
    for (const auto& written : patterns) {
        const auto text = lower(written);
        const auto folder = parent_of(text);
        if (text.ends_with('/')) {
            others_.push_back({.name = "*", .folder = "*/" + text + "*"});
            continue;
        }
        const Pattern pattern{.name = name_of(text), .folder = folder.empty() ? "*" : "*/" + folder + "/"};
        if (pattern.name.find_first_of("*?[\\") == std::string::npos) {
            by_name_.emplace(pattern.name, pattern);
        } else {
            others_.push_back(pattern);
        }
    }
}

bool PathPatterns::match(std::string_view path) const {
    const auto text = "/" + lower(path);
    const auto name = name_of(text);
    const auto folder = std::string_view(text).substr(0, text.size() - name.size());
    const auto fits = [&](const Pattern& each) { return matches(name, each.name) && matches(folder, each.folder); };
    const auto [first, last] = by_name_.equal_range(name);
    return std::any_of(first, last, [&](const auto& each) { return fits(each.second); }) ||
           std::any_of(others_.begin(), others_.end(), fits);
}

FileRules::FileRules(const SpecFiles& specs) {
    const std::string file = "files.toml";
    const auto top = Table::parse(specs.label(file), specs.read(file).value_or(""))
                         .allow({"credentials", "requirements", "generated", "logs"});
    const auto secret = top.table("credentials").allow({"names", "shared", "with_login"});
    credentials = PathPatterns(secret.texts("names"));
    shared = PathPatterns(secret.texts("shared"));
    credentials_with_login = PathPatterns(secret.texts("with_login"));

    const auto python = top.table("requirements").allow({"names", "perhaps"});
    requirements = PathPatterns(python.texts("names"));
    perhaps_requirements = PathPatterns(python.texts("perhaps"));

    const auto left_by_tools = top.table("generated").allow({"names", "markers"});
    generated = PathPatterns(left_by_tools.texts("names"));
    generated_markers = left_by_tools.texts("markers");
    logs = PathPatterns(top.table("logs").allow({"names"}).texts("names"));
}

}  // namespace cudalayer
