#pragma once

#include <optional>
#include <string>

#include "layers/util/sourced.hpp"
#include "layers/util/text.hpp"

// This process, and what it inherited.
namespace cudalayer {

#ifdef _WIN32
constexpr bool on_windows = true;
#else
constexpr bool on_windows = false;
#endif

// Undoes what a parent may have done to the standard streams and the signals, and makes Ctrl-C cancel the work.
// main() calls it first.
void prepare_process();

// An environment variable; empty where it is not set.
std::string environment(const std::string& name);
// Every one, as NAME=VALUE.
Strings all_variables();
inline Sourced variable(const std::string& name) { return {environment(name), name}; }
inline Sourced home_folder() { return variable(on_windows ? "USERPROFILE" : "HOME"); }
// Those of PATH.
inline Strings program_folders() {
    return on_windows ? split(replace_all(environment("PATH"), "\"", ""), ";") : split(environment("PATH"), ":");
}
// 0 on Windows.
unsigned user_id();

// The file in which this distribution keeps the certificates that it trusts; empty where there is none, as on Windows.
std::string system_roots_file();
// The same certificates, as PEM, on every system.
std::string system_roots();

// The limits on memory, threads and open files that are in force, in the words of the commands that set them.
std::string process_limits();

// The columns of the terminal behind standard error; nothing where that is no terminal.
std::optional<std::size_t> terminal_width();

}  // namespace cudalayer
