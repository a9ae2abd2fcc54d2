#include "builder/stages/install/environment.hpp"

#include "builder/stages/install/receipt.hpp"
#include "layers/os/system.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

// WSL shows drive C: at /mnt/c.
std::string as_windows_sees(const std::string& path) {
    if (!matches_any(path, {"/mnt/[a-z]/*"})) return path;
    return static_cast<char>(path[5] - 'a' + 'A') + (":" + path.substr(6));
}

// Programs see the folder at `prefix` as `root`.
bool names_missing_file(const Variable& variable, const std::string& root, const std::string& prefix) {
    return variable.separator.empty() && variable.value.starts_with(root + "/") &&
           !fs::exists(prefix + variable.value.substr(root.size()));
}

std::optional<Receipt::Substitute> substitute_for(const Variable& variable, const fs::path& prefix) {
    const auto receipt = Receipt::read(prefix);
    if (!receipt || !receipt->substitutes.contains(variable.name)) return std::nullopt;
    return receipt->substitutes.at(variable.name);
}

Variable search_path_of(const Receipt::Substitute& substitute, const std::string& root, const std::string& separator) {
    auto value = root + substitute.folder.absolute();
    for (const auto& special : substitute.escaped) value = replace_all(value, special, fmt::format("\\{}", special));
    return {.name = substitute.name, .value = value, .separator = separator};
}

std::vector<Variable> variables(const Contents& contents, const std::string& prefix, Reporter& reporter) {
    const bool windows = contents.platform.is_windows();
    const auto root = windows ? as_windows_sees(prefix) : prefix;
    const std::string list = windows ? ";" : ":";
    if (contains(root, list) || std::any_of(root.begin(), root.end(), is_control)) {
        throw Error("a search path cannot hold {}, which has a '{}' or a control character", root, list)
            .hint("move the folder")
            .usage();
    }
    // A variable that names a missing file would only hide the file that a program finds without it.
    std::vector<Variable> all;
    for (const auto& variable : folder_variables(contents, root)) {
        if (!names_missing_file(variable, root, prefix)) {
            all.push_back(variable);
        } else if (const auto substitute = substitute_for(variable, prefix)) {
            reporter.warning(substitute->warning);
            all.push_back(search_path_of(*substitute, root, list));
        }
    }
    for (auto& variable : all) {
        if (on_windows) variable.value = replace_all(variable.value, "/", "\\");
    }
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

// PowerShell decodes a program's output by the console's code page, so other letters than ASCII's travel as base64.
std::string powershell_line(const Variable& variable) {
    const auto value = is_ascii(variable.value)
                           ? "'" + replace_all(variable.value, "'", "''") + "'"
                           : fmt::format("[Text.Encoding]::UTF8.GetString([Convert]::FromBase64String('{}'))",
                                         base64_encode(variable.value));
    if (variable.separator.empty()) return fmt::format("$env:{} = {}", variable.name, value);
    return fmt::format("$env:{0} = (@({1}, $env:{0}) | Where-Object {{ $_ }}) -join '{2}'", variable.name, value,
                       variable.separator);
}

// For a batch file, which cmd reads by the console's code page.
std::string cmd_line(const Variable& variable) {
    if (contains(variable.value, '"'))
        throw Error("cmd has no way to write {}", variable.value).hint("move the folder").usage();
    const auto set = fmt::format("set \"{}={}", variable.name, replace_all(variable.value, "%", "%%"));
    const std::string start = is_ascii(variable.value) ? "" : "@chcp 65001 >nul\r\n";
    if (variable.separator.empty()) return start + "@" + set + "\"\r";
    return start + fmt::format("@if defined {0} {1}{2}%{0}%\"\r\n@if not defined {0} {1}\"\r", variable.name, set,
                               variable.separator);
}

std::string joined(const Variable& variable) {
    const auto held = variable.separator.empty() ? "" : environment(variable.name);
    return held.empty() ? variable.value : variable.value + variable.separator + held;
}

std::string renviron_line(const Variable& variable) {
    const auto value = on_windows ? replace_all(variable.value, "\\", "/") : variable.value;
    const auto quoted = "'" + replace_all(replace_all(value, "'", "'\"'\"'"), "${", "$''{") + "'";
    // R has no way to say "if it is set", but it always has a PATH and a library path, and skips empty entries in its
    // own.
    const bool extends = !variable.separator.empty() && matches_any(variable.name, {"PATH", "LD_LIBRARY_PATH", "R_*"});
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

std::string environment_script(const Contents& contents, const fs::path& prefix, const std::string& shell,
                               Reporter& reporter) {
    const std::map<std::string, std::string (*)(const Variable&)> writers = {{"sh", sh_line},
                                                                             {"bash", sh_line},
                                                                             {"zsh", sh_line},
                                                                             {"fish", fish_line},
                                                                             {"powershell", powershell_line},
                                                                             {"cmd", cmd_line},
                                                                             {"renviron", renviron_line}};
    if (shell != "json" && !writers.contains(shell)) {
        throw Error("unknown shell '{}'", shell)
            .hint("{}", suggest(shell, {"sh", "fish", "powershell", "cmd", "renviron", "json"}))
            .usage();
    }
    Json values;
    std::string script;
    for (const auto& variable : variables(contents, prefix.string(), reporter)) {
        // This system's search paths mean nothing to Windows.
        values[variable.name] = contents.platform.is_windows() && !on_windows ? variable.value : joined(variable);
        if (shell != "json") script += writers.at(shell)(variable) + "\n";
    }
    return shell == "json" ? pretty(values) : script;
}

}  // namespace cudalayer
