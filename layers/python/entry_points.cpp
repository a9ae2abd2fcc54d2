#include "layers/python/entry_points.hpp"

#include "layers/util/error.hpp"
#include "layers/util/safe_name.hpp"

namespace cudalayer {
namespace {

// Python's names may hold any letter, so only ASCII is judged.
bool is_dotted_name(const std::string& text) {
    const auto fits = [](char c) { return is_alnum(c) || contains("_.-", c) || !is_ascii({&c, 1}); };
    return !text.empty() && std::all_of(text.begin(), text.end(), fits);
}

}  // namespace

Scripts scripts_in(std::string_view entry_points) {
    Scripts scripts;
    bool holds_scripts = false;
    for (const auto& line : split(entry_points, "\n")) {
        if (line[0] == '[') {
            holds_scripts = line == "[console_scripts]" || line == "[gui_scripts]";
        } else if (holds_scripts && line[0] != '#' && line[0] != ';') {
            const auto [name, target] = split_once(line, "=");
            scripts[std::string(trim(name))] = trim(target);
        }
    }
    return scripts;
}

std::string entry_point_script(const ImagePath& venv, const std::string& target) {
    // Extras in brackets may follow, which installers pass over.
    const auto names = split(split_once(target, "[").first, ":");
    if (names.size() != 2 || !is_dotted_name(names[0]) || !is_dotted_name(names[1]))
        throw Error("the entry point '{}' is not MODULE:FUNCTION", target);
    // uv installs such names, and no import statement can spell them.
    if (contains(names[0] + names[1], '-')) {
        return fmt::format(
            "#!{}/bin/python\nimport importlib\nimport operator\nimport sys\n\nif __name__ == \"__main__\":\n"
            "    sys.exit(operator.attrgetter(\"{}\")(importlib.import_module(\"{}\"))())\n",
            venv.absolute(), names[1], names[0]);
    }
    return fmt::format(
        "#!{}/bin/python\nimport sys\nfrom {} import {}\n\nif __name__ == \"__main__\":\n    sys.exit({}())\n",
        venv.absolute(), names[0], split_once(names[1], ".").first, names[1]);
}

void check_script_name(const std::string& name) {
    if (name.empty() || contains(name, '/')) throw Error("'{}' is not a script's name", name);
    check_member_name(name);
    if (matches_any(name, {"python", "python3", "python3.[0-9]", "python3.[0-9][0-9]"}))
        throw Error("the script '{}' would replace the venv's Python", name);
}

}  // namespace cudalayer
