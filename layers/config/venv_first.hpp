#pragma once

#include "layers/config/integration.hpp"

namespace cudalayer {

// A base may be set up to start a Python of its own. These put an activated venv before it.

// By name, the new value of each of the base's variables that would outrank the venv. An empty one is removed.
std::map<std::string, std::string> variables_for_venv(const Site& site);
// The shell scripts that those values name.
Tree startup_scripts(const Site& site);

// True for a program such as /usr/bin/python3.11.
bool is_python_program(const std::string& word);
// True where a command is meant for an interpreter, as "-m app" and "main.py" are, and is no program itself.
bool is_for_interpreter(const Strings& command);

}  // namespace cudalayer
