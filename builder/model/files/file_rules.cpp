#include "builder/model/files/file_rules.hpp"

#include "builder/model/spec/toml.hpp"

namespace cudalayer {

namespace {

// The name of the file that an editor, a browser or a person made this one from; the name itself where it is no copy's.
std::string original_of(std::string name) {
    static const Strings endings = {"bak", "backup", "old", "orig", "save", "tmp", "sw[op]", "[0-9]*[0-9]"};
    if (matches(name, "#*#")) name = name.substr(1, name.size() - 2);
    while (name.ends_with('~')) name.pop_back();
    for (auto dot = name.rfind('.'); dot != 0 && dot != std::string::npos; dot = name.rfind('.')) {
        if (!matches_any(std::string_view(name).substr(dot + 1), endings)) break;
        name.resize(dot);
    }
    // "a (1).json", "a copy.json" and "a - copy.json".
    const auto mark = std::min({name.find(" ("), name.find(" copy"), name.find(" - copy")});
    return mark == std::string::npos ? name : name.erase(mark, name.find('.', mark) - mark);
}

// The glob's first run of plain characters.
std::string clue_in(std::string_view glob) {
    glob.remove_prefix(std::min(glob.find_first_not_of("*?"), glob.size()));
    return std::string(glob.substr(0, glob.find_first_of("*?[\\")));
}

}  // namespace

PathPatterns::PathPatterns(const Strings& patterns) {
    for (const auto& written : patterns) {
        const auto text = lower(written);
        const auto folder = parent_of(text);
        if (text.ends_with('/')) {
            others_.push_back({.name = "*", .folder = "*/" + text + "*", .clue = clue_in(text)});
            continue;
        }
        const Pattern pattern{
            .name = name_of(text), .folder = folder.empty() ? "*" : "*/" + folder + "/", .clue = clue_in(text)};
        if (pattern.name.find_first_of("*?[\\") == std::string::npos) {
            by_name_.emplace(pattern.name, pattern);
        } else {
            others_.push_back(pattern);
        }
    }
}

bool PathPatterns::match_name(const std::string& name, const std::string& folder) const {
    const auto path = folder + name;
    const auto fits = [&](const Pattern& each) {
        return contains(path, each.clue) && matches(name, each.name) && matches(folder, each.folder);
    };
    const auto [first, last] = by_name_.equal_range(name);
    return std::any_of(first, last, [&](const auto& each) { return fits(each.second); }) ||
           std::any_of(others_.begin(), others_.end(), fits);
}

bool PathPatterns::match(std::string_view path) const {
    const auto text = "/" + lower(path);
    const auto name = name_of(text);
    const auto folder = text.substr(0, text.size() - name.size());
    if (match_name(name, folder)) return true;
    const auto original = original_of(name);
    // Vim hides its copy behind a dot.
    return original != name &&
           (match_name(original, folder) || (original.starts_with('.') && match_name(original.substr(1), folder)));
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
