#pragma once

#include <map>

#include "layers/util/image_path.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

// By a script's name, what it calls, such as "app.cli:main".
using Scripts = std::map<std::string, std::string>;

// The console and GUI scripts of an entry_points.txt.
Scripts scripts_in(std::string_view entry_points);

// The program that calls `target` with the venv's Python. Refuses a target that is not MODULE:FUNCTION.
std::string entry_point_script(const ImagePath& venv, const std::string& target);

// Refuses a name that is no plain file name, or that the venv's interpreter has.
void check_script_name(const std::string& name);

}  // namespace cudalayer
