#include "layers/config/venv_first.hpp"

namespace cudalayer {
namespace {

constexpr auto startup_script = R"sh(# The base's own script runs first, and may activate another Python.
if [ -r {0} ]; then . {0}; fi
VIRTUAL_ENV={1}
case "$PATH" in
"$VIRTUAL_ENV/bin:"*) ;;
*) PATH="$VIRTUAL_ENV/bin:$PATH" ;;
esac
export VIRTUAL_ENV PATH
)sh";

std::string base_variable(const Site& site, const std::string& name) {
    return site.base_env.contains(name) ? site.base_env.at(name) : "";
}

// By variable, the script that a shell of the base reads when it starts.
std::map<std::string, std::string> base_scripts(const Site& site) {
    std::map<std::string, std::string> scripts;
    if (const auto script = base_variable(site, "BASH_ENV"); !script.empty()) scripts["BASH_ENV"] = script;
    // Many images use ENV for a word such as "production".
    if (const auto script = base_variable(site, "ENV"); contains(script, '/')) scripts["ENV"] = script;
    return scripts;
}

// A base that we made has such a script already, which the new one must not replace and then call.
ImagePath wrapper_of(const std::string& script) {
    return "etc/cudalayer/startup-" + Digest::of(script).brief() + ".sh";
}

// A shell expands the variables in the value of BASH_ENV, so they stay open.
std::string double_quoted(std::string text) {
    for (const auto* special : {"\\", "\"", "`"}) text = replace_all(text, special, fmt::format("\\{}", special));
    return '"' + text + '"';
}

}  // namespace

std::map<std::string, std::string> variables_for_venv(const Site& site) {
    std::map<std::string, std::string> changed;
    // UBI activates its own venv again at each prompt.
    auto prompt = base_variable(site, "PROMPT_COMMAND");
    for (const auto& [name, script] : base_scripts(site)) {
        changed[name] = wrapper_of(script).absolute();
        if (contains(prompt, script)) changed["PROMPT_COMMAND"] = prompt = replace_all(prompt, script, changed[name]);
    }
    if (!base_variable(site, "PYTHONHOME").empty()) changed["PYTHONHOME"] = "";

    auto folders = split(base_variable(site, "PYTHONPATH"), ":");
    const auto holds_packages = [](const std::string& folder) {
        return matches_any(ImagePath(folder).name(), {"site-packages", "dist-packages"});
    };
    if (std::erase_if(folders, holds_packages) > 0) changed["PYTHONPATH"] = join(folders, ":");
    return changed;
}

Tree startup_scripts(const Site& site) {
    Tree scripts;
    for (const auto& [name, script] : base_scripts(site)) {
        scripts[wrapper_of(script)] =
            Node::file(fmt::format(startup_script, double_quoted(script), shell_word(site.python.venv.absolute())));
    }
    return scripts;
}

bool is_python_program(const std::string& word) {
    return matches_any(name_of(word), {"python", "python3", "python3.[0-9]", "python3.[0-9][0-9]"});
}

bool is_for_interpreter(const Strings& command) {
    return command.empty() || matches_any(command[0], {"-*", "*.py", "*.pyz"});
}

}  // namespace cudalayer
