#include "stages/install/environment.hpp"

#include "layers/base/json.hpp"
#include "layers/integration/integration.hpp"
#include "layers/os/system.hpp"

namespace cudalayer {
namespace {

// WSL shows drive C: at /mnt/c.
std::string as_windows_sees(const std::string& path) {
    if (!matches_any(path, {"/mnt/[a-z]/*"})) return path;
    return static_cast<char>(path[5] - 'a' + 'A') + (":" + path.substr(6));
}

// A list's new value goes before what the variable holds.
std::vector<Variable> variables(const Contents& contents, const std::string& prefix) {
    const bool windows = contents.platform.is_windows();
    const auto root = windows ? as_windows_sees(prefix) : prefix;
    const std::string list = windows ? ";" : ":";
    if (contains(root, list) || std::any_of(root.begin(), root.end(), is_control)) {
        throw Error("a search path cannot hold {}, which has a '{}' or a control character", root, list)
            .hint("move the folder")
            .usage();
    }
    std::vector<Variable> all = {{"CUDA_HOME", root}, {"CUDA_PATH", root}, {"PATH", root + "/bin", list}};
    // libnvrtc finds its builtins only through the loader's path.
    if (!windows) all.push_back({"LD_LIBRARY_PATH", root + "/lib64", list});
    for (auto& variable : added_variables(contents, {Site::Kind::Folder, root})) all.push_back(std::move(variable));
    return all;
}

// An empty entry in a search path means the current folder, so no line leaves a stray separator.

std::string sh_line(const Variable& variable) {
    const auto rest =
        variable.separator.empty() ? "" : fmt::format("\"${{{0}:+{1}${0}}}\"", variable.name, variable.separator);
    return fmt::format("export {}={}{}", variable.name, shell_quoted(variable.value), rest);
}

std::string fish_line(const Variable& variable) {
    const auto quoted = "'" + replace_all(replace_all(variable.value, "\\", "\\\\"), "'", "\\'") + "'";
    if (variable.separator.empty()) return fmt::format("set -gx {} {};", variable.name, quoted);
    return fmt::format("set -gx {0} (string join -n '{2}' -- {1} ${0});", variable.name, quoted, variable.separator);
}

std::string powershell_line(const Variable& variable) {
    auto value = variable.value;
    // PowerShell takes the typographic quotes for quotes too.
    for (const auto* quote : {"'", "\u2018", "\u2019", "\u201a", "\u201b"})
        value = replace_all(value, quote, fmt::format("{0}{0}", quote));
    if (variable.separator.empty()) return fmt::format("$env:{} = '{}'", variable.name, value);
    return fmt::format("$env:{0} = (@('{1}', $env:{0}) | Where-Object {{ $_ }}) -join '{2}'", variable.name, value,
                       variable.separator);
}

std::string joined(const Variable& variable) {
    const auto held = variable.separator.empty() ? "" : environment(variable.name);
    return held.empty() ? variable.value : variable.value + variable.separator + held;
}

// R has no way to say "if it is set", but it always has a PATH and a library path, and skips empty entries in its own.
std::string renviron_line(const Variable& variable) {
    const auto quoted = "'" + replace_all(replace_all(variable.value, "'", "'\"'\"'"), "${", "$''{") + "'";
    const bool extends = contains(Strings{"PATH", "LD_LIBRARY_PATH", "R_LIBS"}, variable.name);
    return fmt::format("{}={}{}", variable.name, quoted,
                       extends ? fmt::format("\"{}${{{}}}\"", variable.separator, variable.name) : "");
}

}  // namespace

fs::path folder_of(const Contents& contents, const fs::path& prefix, const std::string& kind) {
    if (kind == "root") return prefix;
    if (kind == "lib") return prefix / (contents.platform.is_windows() ? "bin" : "lib64");
    if (kind == "include" || kind == "bin") return prefix / kind;
    throw Error("unknown kind of path '{}'", kind).hint("{}", suggest(kind, {"lib", "include", "bin", "root"})).usage();
}

std::string environment_script(const Contents& contents, const fs::path& prefix, const std::string& shell) {
    const std::map<std::string, std::string (*)(const Variable&)> writers = {{"sh", sh_line},
                                                                             {"bash", sh_line},
                                                                             {"zsh", sh_line},
                                                                             {"fish", fish_line},
                                                                             {"powershell", powershell_line},
                                                                             {"renviron", renviron_line}};
    if (shell != "json" && !writers.contains(shell)) {
        throw Error("unknown shell '{}'", shell)
            .hint("{}", suggest(shell, {"sh", "fish", "powershell", "renviron", "json"}))
            .usage();
    }
    Json values;
    std::string script;
    for (const auto& variable : variables(contents, prefix)) {
        // This system's search paths mean nothing to Windows.
        values[variable.name] = contents.platform.is_windows() ? variable.value : joined(variable);
        if (shell != "json") script += writers.at(shell)(variable) + "\n";
    }
    return shell == "json" ? pretty(values) : script;
}

}  // namespace cudalayer
