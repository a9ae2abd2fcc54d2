#pragma once

#include <optional>
#include <string>

#include "layers/base/sourced.hpp"

// This process, and what it inherited.
namespace cudalayer {

// Undoes what a parent may have done to the standard streams and the signals, and makes Ctrl-C cancel the work.
// main() calls it first.
void prepare_process();

// An environment variable; empty where it is not set.
std::string environment(const std::string& name);
inline Sourced variable(const std::string& name) { return {environment(name), name}; }
unsigned user_id();

// The limits on memory, threads and open files that are in force, in the words of the commands that set them.
std::string process_limits();

// The columns of the terminal behind standard error; nothing where that is no terminal.
std::optional<std::size_t> terminal_width();

}  // namespace cudalayer
